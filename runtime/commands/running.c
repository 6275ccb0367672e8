#include "commands/running.h"

#include <string.h>

#include "analysis/baseline.h"
#include "base/clock.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "cluster/dispatch.h"
#include "commands/gate_flags.h"
#include "commands/goldens.h"
#include "commands/planning.h"
#include "commands/progress.h"
#include "commands/reporting.h"
#include "engine/engine.h"
#include "fetch/cache.h"
#include "store/pending.h"

const Flag RUNNING_FLAGS[] = {
    {"hardware", 0, TAKES_VALUE, "NAME", "run on this entry of `hardware`; may be repeated"},
    {"label", 0, TAKES_PAIR, "KEY=VALUE", "store a label with the run, to find it by"},
    {"note", 0, TAKES_VALUE, "TEXT", "store a note with the run, which the history shows"},
    {"seed", 0, TAKES_VALUE, "N", "the seed of the run's random choices"},
    {"offline", 0, TAKES_NOTHING, NULL, "take data and repositories only from the cache"},
    {"detach", 0, TAKES_NOTHING, NULL, "submit a cluster's jobs and return; --resume attaches again"},
    {"fail-fast", 0, TAKES_NOTHING, NULL, "stop at the first failure"},
    {"dry-run", 0, TAKES_NOTHING, NULL, "print the commands, and run and store nothing"},
    {0},
};

void warn_of_pending(Store *store, Arena *arena) {
    Value *entries = value_list(arena);
    store_list_pending(store, entries, &(Error){0});
    size_t uploads = 0;
    for (size_t i = 0; i < entries->length; i++) {
        const Value *entry = value_at(entries, i);
        if (value_get_flag(entry, "is_claimed", false)) continue;
        if (text_equal(value_get_text(entry, "kind"), "upload")) uploads++;
        else
            message("tare: warning: run %.8s left %s behind; `tare gc` cleans it up", value_get_text(entry, "run"),
                    value_get_text(value_get(entry, "about"), "what"));
    }
    if (uploads) message("tare: warning: the outbox has %zu batch(es) for `tare resend`", uploads);
}

/* A run keeps tare's own scripts in memory. A command that is pasted later needs them in files. */
static bool keep_scripts(Invocation *invocation, const Plan *plan) {
    Arena *arena = invocation->arena;
    for (size_t i = 0; i < plan->placeholders->length; i++) {
        const char *name = value_key_at(plan->placeholders, i)->text;
        const Embedded *script = text_starts(name, "tare.suites.") ? embedded_find(name) : NULL;
        if (!script) continue;
        const char *file_name = strchr(name + strlen("tare.suites."), '.');
        CacheEntry *entry = cache_lock(arena, cache_path(arena, "python", script->start), name, &invocation->error);
        if (!entry) return false;
        const char *path = path_join(arena, entry->directory, file_name ? file_name + 1 : name);
        if (!file_write(path, script->start, (size_t)(script->end - script->start), &invocation->error)) return false;
        cache_unlock(entry);
        value_put_text(plan->resources, name, path);
    }
    return true;
}

static int print_plan(Invocation *invocation, const Plan *plan) {
    if (!keep_scripts(invocation, plan))
        message("tare: warning: the commands cannot be pasted: %s", invocation->error.message);
    Buffer text = {0};
    plan_describe(plan, &text);
    return invocation_print(invocation, &text);
}

static RunConfig config_new(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    return (RunConfig){.arena = arena,
                       .run = arena_allocate(arena, sizeof(Run)),
                       .fails_fast = flag_is_given(invocation, "fail-fast"),
                       .detaches = flag_is_given(invocation, "detach"),
                       .lua = invocation->lua.engine,
                       .listener = {.progress = progress_show},
                       .drive_cluster = dispatch_run};
}

/* The first interrupt has ended the trials. The reports are the clean-up, and only a second one ends them. */
static void report_despite_interrupt(Invocation *invocation, Store *store, Result *result) {
    interrupt_defer(1);
    bool was_cleaning = interrupt_set_cleaning(true);
    report_result(invocation, store, result);
    interrupt_set_cleaning(was_cleaning);
    interrupt_defer(0);
}

static void tell_of_interruption(const Invocation *invocation, const Result *result) {
    const char *id = result->run.id;
    if (result->incidents.is_detached) message("tare: the jobs go on; `tare run --resume %.8s` attaches to them", id);
    /* Only the script that gave a recipe knows whether its run is kept. */
    else if (invocation->recipe) message("tare: interrupted");
    else message("tare: interrupted; `tare run --resume %.8s` runs the rest", id);
}

/* Whatever has stopped the run, what it has finished is reported. */
static int execute(Invocation *invocation, const RunConfig *config) {
    config->run->labels = value_overlay(config->arena, config->run->labels, flag_text_pairs(invocation, "label"));
    if (flag_is_given(invocation, "note")) config->run->note = flag_text(invocation, "note");
    warn_of_pending(config->store, config->arena);
    Engine *engine = engine_open(config, &invocation->error);
    if (!engine) return invocation_fail(invocation);
    Result result;
    bool ok = engine_run(engine, &result, &invocation->error);
    progress_clear();
    if (!result.incidents.is_detached) report_despite_interrupt(invocation, config->store, &result);
    if (!ok) error_print(&invocation->error);
    if (result.run.status == STATUS_INTERRUPTED) tell_of_interruption(invocation, &result);
    result.incidents.signal = interrupt_signal();
    return conclude(invocation, &result);
}

/* This comes before the run is stored, while `latest` is still the one before it. */
static bool choose_baseline(Invocation *invocation, Run *run) {
    const char *reference = flag_text(invocation, "baseline");
    if (!reference) return true;
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    bool ok = store && baseline_choose(store, reference, invocation->arena, run, &invocation->error);
    store_close(store);
    return ok;
}

static bool read_seed(Invocation *invocation, uint32_t *seed) {
    double number = *seed;
    if (!flag_count(invocation, "seed", UINT32_MAX, &number)) return false;
    *seed = (uint32_t)number;
    return true;
}

static bool load_goldens(Invocation *invocation, RunConfig *config) {
    if (flag_is_given(invocation, "no-golden")) {
        warnings_add(config->run->warnings, "under --no-golden, nothing is checked against a golden run");
        return true;
    }
    config->goldens = goldens_load(invocation, config->plan);
    return config->goldens != NULL;
}

int run_recipe(Invocation *invocation, const Recipe *recipe, const Value *patterns, double start_seconds) {
    Plan plan;
    RunConfig config = config_new(invocation);
    config.plan = &plan;
    *config.run = run_new(invocation->arena, value_get_text(recipe->tree, "name"));
    if (!read_seed(invocation, &config.run->seed) || !choose_baseline(invocation, config.run) ||
        !accept_by_flags(invocation, config.run) || !build_plan(invocation, recipe, patterns, &plan))
        return invocation_fail(invocation);
    invocation->known_names = plan_known_names(invocation->arena, &plan);
    if (!load_reporters(invocation, recipe, &config.listener) || !load_goldens(invocation, &config))
        return invocation_fail(invocation);
    if (flag_is_given(invocation, "dry-run")) return print_plan(invocation, &plan);
    run_add_phase(config.run, "plan", clock_seconds() - start_seconds);

    config.store = store_open(invocation->workspace, true, &invocation->error);
    if (!config.store) return invocation_fail(invocation);
    bool has_waiting_classes = plan.waiting->length;
    bool is_provided = provide_for_run(invocation, &plan, config.run);
    if (is_provided && has_waiting_classes) is_provided = load_goldens(invocation, &config);
    int exit_code = is_provided ? execute(invocation, &config) : invocation_fail(invocation);
    store_close(config.store);
    return exit_code;
}

/* Without a reference, it is the latest run of the recipe, if one was named, or else the latest of all. */
static bool find_resumed_run(Invocation *invocation, const char *reference, const Recipe *named,
                             const RunConfig *config, const char **frozen_plan) {
    Error *error = &invocation->error;
    Run *run = config->run;
    const char *source = *reference ? NULL : named->path;
    if (!store_find_run(config->store, *reference ? reference : "latest", source, config->arena, run, error))
        return false;
    if (!store_read_plan(config->store, run, config->arena, frozen_plan, error)) return false;
    if (!*frozen_plan) return fail_input(error, "run %s was imported, so it cannot be resumed", run->id);
    if (run->status == STATUS_RUNNING) return fail_input(error, "run %s is still running", run->id);
    return true;
}

static bool load_recipe_of_run(Invocation *invocation, const Run *run, Recipe *recipe) {
    if (load_recipe(invocation, run->source, recipe)) return true;
    if (*invocation->error.hint) return false;
    return error_hint(&invocation->error, "if the recipe has moved, name it: tare run RECIPE --resume %.8s", run->id);
}

static bool check_same_flags(Invocation *invocation, const Recipe *recipe, const Plan *plan, const Run *run) {
    Request request;
    uint32_t seed = run->seed;
    if (!read_request(invocation, recipe, invocation->words, &request) || !read_seed(invocation, &seed)) return false;
    if (seed != run->seed) return fail_input(&invocation->error, "the run began with another seed");
    return plan_check_same_request(invocation->arena, plan, &request, &invocation->error);
}

/* The stored plan is what runs. The recipe's file is read to see that it has not changed, and for its reporters. */
static bool prepare_resumption(Invocation *invocation, const char *reference, const char *recipe_path,
                               RunConfig *config, Plan *plan) {
    const Run *run = config->run;
    Recipe recipe = {0};
    const char *frozen_plan;
    if ((recipe_path || invocation->recipe) && !load_recipe(invocation, recipe_path, &recipe)) return false;
    if (!find_resumed_run(invocation, reference, &recipe, config, &frozen_plan)) return false;
    if (!recipe.tree && run->source && !load_recipe_of_run(invocation, run, &recipe)) return false;
    if (run->status == STATUS_OK) message("tare: run %.8s (%s) lacks no trial", run->id, run->name);

    if (!plan_thaw(config->arena, frozen_plan, recipe.tree, &invocation->lua.plan, plan, &invocation->error))
        return false;
    if (!recipe.tree) recipe = plan->recipe;
    if (!file_is_directory(plan->recipe.directory)) plan->recipe.directory = recipe.directory;
    invocation->lua.set_directory(invocation->lua.context, plan->recipe.directory);
    return check_same_flags(invocation, &recipe, plan, run) && accept_by_flags(invocation, config->run) &&
           load_reporters(invocation, &recipe, &config->listener);
}

/* Fetching and building may take long, and the run must not be removed meanwhile. */
static bool hold_resumed_run(Store *store, const Run *run, Error *error) {
    bool is_stored;
    if (!store_hold_run(store, run, error) || !store_has_run(store, run->id, &is_stored, error)) return false;
    return is_stored || fail_input(error, "run %.8s has been removed", run->id);
}

static int resume_in_store(Invocation *invocation, const char *reference, const char *recipe_path, Store *store) {
    Plan plan;
    RunConfig config = config_new(invocation);
    config.plan = &plan;
    config.store = store;
    if (!prepare_resumption(invocation, reference, recipe_path, &config, &plan)) return invocation_fail(invocation);
    if (flag_is_given(invocation, "dry-run")) return print_plan(invocation, &plan);
    if (!hold_resumed_run(store, config.run, &invocation->error) || !provide_for_run(invocation, &plan, config.run))
        return invocation_fail(invocation);
    return execute(invocation, &config);
}

int resume_run(Invocation *invocation, const char *reference, const char *recipe_path) {
    Error *error = &invocation->error;
    Store *store = flag_is_given(invocation, "dry-run") ? store_open(invocation->workspace, false, error)
                                                        : store_open_existing(invocation->workspace, error);
    if (!store) return invocation_fail(invocation);
    int exit_code = resume_in_store(invocation, reference, recipe_path, store);
    store_close(store);
    return exit_code;
}
