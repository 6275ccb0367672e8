#include "cli/running.h"

#include "analysis/analysis.h"
#include "analysis/stored.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "cli/planning.h"
#include "cli/progress.h"
#include "cli/reporting.h"

const Flag RUNNING_FLAGS[] = {
    {"hardware", 0, TAKES_VALUE, "NAME", "run on this entry of `hardware`; may be repeated"},
    {"label", 0, TAKES_PAIR, "KEY=VALUE", "store a label with the run, to find it by"},
    {"seed", 0, TAKES_VALUE, "N", "the seed of the run's random choices"},
    {"offline", 0, TAKES_NOTHING, NULL, "take data and repositories only from the cache"},
    {"detach", 0, TAKES_NOTHING, NULL, "submit a cluster's jobs and return; --resume attaches again"},
    {"fail-fast", 0, TAKES_NOTHING, NULL, "stop at the first failure"},
    {"fail-on", 0, TAKES_VALUE, "worse", "exit with 4 if a comparison comes out worse"},
    {"dry-run", 0, TAKES_NOTHING, NULL, "print the commands, and run and store nothing"},
    {0},
};

static int describe(Invocation *invocation, const Plan *plan) {
    Buffer text = {0};
    plan_describe(plan, &text);
    return invocation_print(invocation, &text);
}

/* Whatever stopped the run, what it has finished is reported. */
static int execute(Invocation *invocation, Job *job) {
    job->arena = invocation->arena;
    job->fails_fast = flag_text(invocation, "fail-fast");
    job->detaches = flag_text(invocation, "detach");
    job->lua = script_engine_extensions(invocation->script);
    job->audience.progress = progress_show;
    job->run->labels = value_overlay(invocation->arena, job->run->labels, flag_pairs(invocation, "label"));
    warn_of_pending(job->store, job->arena);
    bool ok = engine_run(job, &invocation->error);
    progress_clear();
    const Run *run = job->run;
    if (!run->row) return invocation_fail(invocation);
    invocation->run_id = run->id;
    if (ok && run->is_detached) {
        message("tare: the jobs go on; `tare run --resume %.8s` attaches to them", run->id);
        return interrupt_signal() ? EXIT_SIGNAL_BASE + interrupt_signal() : 0;
    }
    interrupt_defer(1);
    ok = ok && stored_judge_by_baseline(job->store, job->arena, job->run, &invocation->error);
    bool was_cleaning = interrupt_set_cleaning(true), is_reported = script_report(invocation->script, job->store, run);
    interrupt_set_cleaning(was_cleaning);
    interrupt_defer(0);
    if (!ok) invocation_fail(invocation);
    /* Only the script that gave a recipe knows whether its run is kept. */
    if (run->status == STATUS_INTERRUPTED && invocation->recipe) message("tare: interrupted");
    else if (run->status == STATUS_INTERRUPTED)
        message("tare: interrupted; `tare run --resume %.8s` runs the rest", run->id);
    else if (ok && run->status != STATUS_OK) message("tare: run %.8s: not every case passed", run->id);
    if (interrupt_signal()) return EXIT_SIGNAL_BASE + interrupt_signal();
    if (!ok || !is_reported || run->lacks_verdict) return EXIT_SYSTEM;
    if (run->fails_on_verdict) message("tare: run %.8s: a comparison came out worse", run->id);
    return run->status == STATUS_OK && run->fails_on_verdict ? EXIT_WORSE : status_exit_code(run->status);
}

/* Before the run is stored, when `latest` is still the one before it. */
static bool find_baseline(Invocation *invocation, Run *run) {
    const char *reference = flag_text(invocation, "baseline");
    if (!reference) return true;
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    bool ok = store && stored_set_baseline(store, reference, invocation->arena, run, &invocation->error);
    store_close(store);
    return ok;
}

int run_recipe(Invocation *invocation, const Recipe *recipe, const Value *patterns, double start_seconds) {
    Plan plan;
    Run run = run_new(invocation->arena, value_get_text(recipe->tree, "name"));
    Job job = {.plan = &plan, .run = &run};
    double seed = run.seed;
    if (!flag_count(invocation, "seed", UINT32_MAX, &seed) || !find_baseline(invocation, &run) ||
        !build_plan(invocation, recipe, patterns, &plan) || !load_reporters(invocation, recipe, &job.audience))
        return invocation_fail(invocation);
    if (flag_text(invocation, "dry-run")) return describe(invocation, &plan);
    run.seed = (uint32_t)seed;
    run_add_phase(&run, "plan", clock_seconds() - start_seconds);
    job.store = store_open(invocation->workspace, true, &invocation->error);
    int exit_code = job.store && provide_plan(invocation, &plan, &run, false) ? execute(invocation, &job)
                                                                              : invocation_fail(invocation);
    store_close(job.store);
    return exit_code;
}

/* The stored plan is what runs. The recipe's file is read only to see that it has not changed, and for its reporters.
 */
static bool prepare_resumption(Invocation *invocation, const char *reference, const char *recipe_path, Job *job,
                               Plan *plan) {
    Arena *arena = invocation->arena;
    Error *error = &invocation->error;
    Script *script = invocation_script(invocation);
    Recipe recipe = {0};
    if ((recipe_path || invocation->recipe) && !load_recipe(invocation, recipe_path, &recipe)) return false;
    const char *frozen;
    if (!store_find_run(job->store, *reference ? reference : "latest", *reference ? NULL : recipe.path, arena, job->run,
                        error) ||
        !store_read_plan(job->store, job->run, arena, &frozen, error))
        return false;
    if (!frozen) return fail_input(error, "run %s was imported, so it cannot be resumed", job->run->id);
    if (job->run->status == STATUS_RUNNING) return fail_input(error, "run %s is still running", job->run->id);
    if (!recipe.tree && job->run->source && !load_recipe(invocation, job->run->source, &recipe))
        return *error->hint
                   ? false
                   : error_hint(error, "if the recipe has moved, name it: tare run RECIPE --resume %.8s", job->run->id);
    if (job->run->status == STATUS_OK) message("tare: run %.8s (%s) lacks no trial", job->run->id, job->run->name);
    PlanExtensions lua = script_plan_extensions(script);
    if (!plan_thaw(arena, frozen, &lua, plan, error)) return false;
    if (!recipe.tree) recipe = plan->recipe;
    if (!file_is_directory(plan->recipe.directory)) plan->recipe.directory = recipe.directory;
    script_set_directory(script, plan->recipe.directory);
    double seed = job->run->seed;
    const Value *request = read_request(invocation, &recipe, invocation->words);
    return request && flag_count(invocation, "seed", UINT32_MAX, &seed) &&
           (seed == job->run->seed || fail_input(error, "the run began with another seed")) &&
           plan_check_unchanged(arena, plan, &recipe, request, error) &&
           load_reporters(invocation, &recipe, &job->audience) &&
           (flag_text(invocation, "dry-run") || provide_plan(invocation, plan, job->run, false));
}

int resume_run(Invocation *invocation, const char *reference, const char *recipe_path) {
    Plan plan;
    Run run;
    bool is_dry = flag_text(invocation, "dry-run");
    Job job = {.plan = &plan, .run = &run};
    job.store =
        store_open(invocation->workspace, !is_dry && file_is_directory(invocation->workspace), &invocation->error);
    int exit_code = !job.store || !prepare_resumption(invocation, reference, recipe_path, &job, &plan)
                        ? invocation_fail(invocation)
                    : is_dry ? describe(invocation, &plan)
                             : execute(invocation, &job);
    store_close(job.store);
    return exit_code;
}
