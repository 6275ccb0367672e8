#include "cluster/job.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "cluster/journal.h"
#include "cluster/merge.h"
#include "engine/engine.h"

static bool keep_own_cases(Plan *plan, const Value *labels, Arena *arena, Error *error) {
    Names own = names_new(arena);
    for (size_t i = 0; i < value_count(labels); i++) names_add(own, value_to_text(arena, value_at(labels, i)));
    size_t kept = 0;
    for (size_t i = 0; i < plan->case_count; i++) {
        PlannedCase planned = plan->cases[i];
        const char *label = variant_label(arena, planned.id, planned.method->settings.variant->name);
        if (names_find(own, label) != NOT_FOUND) plan->cases[kept++] = planned;
    }
    plan->case_count = kept;
    return kept == names_count(own) || fail_input(error, "the plan no longer gives all of this job's cases");
}

/* The submitter has fetched and built everything, and the node is the job's only device. */
static bool read_plan(const Batch *batch, const char *directory, const PlanExtensions *lua, Arena *arena, Plan *plan,
                      Error *error) {
    const Value *labels = batch_read_job_cases(directory, arena, error);
    if (!labels || !plan_thaw(arena, batch->frozen_plan, NULL, lua, plan, error)) return false;
    for (size_t i = 0; i < value_count(batch->resources); i++)
        value_set(plan->resources, value_key_at(batch->resources, i), value_at(batch->resources, i));
    for (size_t i = 0; i < plan->variant_count && i < value_count(batch->roots); i++) {
        plan->variants[i].root = value_at(batch->roots, i)->text;
        plan->variants[i].environment = value_at(batch->environments, i);
    }
    plan->hardware[0] = (HardwareEntry){.name = batch->device, .kind = "local", .options = value_map(arena)};
    plan->hardware_count = 1;
    return keep_own_cases(plan, labels, arena, error);
}

/* A job goes on from the trials that its cases had, and from those of its own earlier starts. */
static void read_earlier_journals(Engine *engine, const char *directory, Arena *arena) {
    Worker *worker = engine->workers;
    Merger merger = merger_new(arena, worker);
    const Value *names = directory_list(arena, directory);
    for (size_t i = 0; i < value_count(names); i++) {
        const char *name = value_at(names, i)->text;
        int64_t offset = 0;
        if (text_equal(name, "earlier") || text_starts(name, "journal-"))
            merge_journal(&merger, path_join(arena, directory, name), &offset);
    }
    /* The worker goes over every case again, and passes over the trials that are stored. */
    for (size_t i = 0; i < worker->task_count; i++) worker->tasks[i].is_done = false;
    engine->meter.shown.done = 0;
    engine->recorder.has_earlier_trials = true;
}

static bool append_change(const void *path, const Change *change, Error *error) {
    return journal_append(path, change, error);
}

static bool run_engine(const RunConfig *config, const char *directory, Error *error) {
    Engine *engine = engine_open(config, error);
    if (!engine) return false;
    read_earlier_journals(engine, directory, config->arena);
    const char *journal = arena_format(config->arena, "%s/journal-%lld", directory, (long long)clock_now());
    engine->recorder.journal = (Journal){journal, append_change};
    Result unused;
    if (!engine_run(engine, &unused, error)) return false;
    if (interrupt_signal()) return fail_system(error, "the job was interrupted");
    return journal_append_done(journal, error);
}

bool job_run(const Batch *batch, const char *directory, const PlanExtensions *lua, RunConfig config, Error *error) {
    Plan plan;
    if (!read_plan(batch, directory, lua, config.arena, &plan, error)) return false;
    Run run = run_new(config.arena, "job");
    run.id = batch->run_id;
    run.seed = batch->seed;
    run.started = batch->started;
    config.plan = &plan;
    config.run = &run;
    config.fails_fast = batch->fails_fast;
    config.job = &batch->job;
    config.store = store_open_private(directory, error);
    bool ok = config.store && run_engine(&config, directory, error);
    store_close(config.store);
    return ok;
}
