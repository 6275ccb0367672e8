#include "engine/engine.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analysis/analysis.h"
#include "analysis/points.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "engine/dispatch.h"
#include "engine/merge.h"
#include "host/facts.h"

enum { REDRAW_NANOSECONDS = 250 * 1000 * 1000 };

typedef struct {
    Shared shared;
    Worker *workers;
    size_t worker_count;
    Value *worker_positions, *case_positions; /* by device name, and by id with variant */
} Engine;

static bool add_worker(Engine *engine, const HardwareEntry *entry, const Value *found, Error *error) {
    const Job *job = engine->shared.job;
    const char *name = value_get_text(found, "name"), *identity = value_get_text(found, "identity");
    if (value_get(engine->worker_positions, name)) return fail_system(error, "two devices are called \"%s\"", name);
    const char *earlier = value_get_text(value_get(job->run->devices, name), "identity");
    if (earlier && !text_equal(earlier, identity))
        return fail_input(error, "the run began on %s, and its trials cannot be mixed with those of %s", earlier,
                          identity);
    value_put_number(engine->worker_positions, name, (double)engine->worker_count);
    *ARENA_APPEND(job->arena, engine->workers, engine->worker_count) =
        (Worker){.shared = &engine->shared, .device = {name, identity, entry, found}};
    Value *facts = value_map(job->arena);
    value_put_text(facts, "kind", entry->kind);
    value_put_text(facts, "identity", identity);
    if (!engine->shared.is_resumed)
        value_put(job->run->devices, name, value_overlay(job->arena, facts, value_get(found, "facts")));
    return true;
}

static bool find_devices(Engine *engine, Error *error) {
    const Job *job = engine->shared.job;
    for (const HardwareEntry *entry = job->plan->hardware; entry < job->plan->hardware + job->plan->hardware_count;
         entry++) {
        const Value *found = job->lua.find_devices(job->lua.context, entry, job->arena, error);
        if (!found) return error_prefix(error, "hardware \"%s\": ", entry->name);
        for (size_t i = 0; i < value_count(found); i++)
            if (!add_worker(engine, entry, value_at(found, i), error)) return false;
    }
    engine->shared.device_count = engine->worker_count;
    bool has_cluster = false;
    for (size_t i = 0; i < engine->worker_count; i++)
        has_cluster |= value_get(engine->workers[i].device.found, "jobs") != NULL;
    return has_cluster || !job->detaches ||
           fail_input(error, "--detach needs hardware that is a cluster, such as slurm");
}

/* With `spread`, an entry's devices take the cases in turn. Those that are compared stay together. */
static bool is_share_of(const Engine *engine, const PlannedCase *planned, const Worker *worker) {
    if (!worker->device.entry->spreads) return true;
    size_t count = 0, rank = 0;
    for (const Worker *other = engine->workers; other < engine->workers + engine->worker_count; other++) {
        count += other->device.entry == worker->device.entry;
        rank += other->device.entry == worker->device.entry && other < worker;
    }
    return count && planned->turn % count == rank;
}

/* All of the run's treatments share the chance of a false alarm. */
static const Value *rules_of(const Engine *engine, const PlannedCase *planned, Arena *arena) {
    return plan_case_rules(arena, planned, engine->shared.job->plan->treatment_count * engine->worker_count);
}

static bool add_case(const Engine *engine, const PlannedCase *planned, const char *device, Arena *arena, Error *error) {
    const Job *job = engine->shared.job;
    const Method *method = planned->method;
    Value *params = value_map(arena);
    for (size_t i = 0; i < planned->params->length; i++)
        value_put_text(params, value_key_at(planned->params, i)->text,
                       value_to_text(arena, value_at(planned->params, i)));
    Case subject = {.id = planned->id,
                    .class_name = method->owner->name,
                    .method = method->name,
                    .device = device,
                    .params = params,
                    .variant = method->settings.variant->name,
                    .rules = value_spelt(arena, rules_of(engine, planned, arena)),
                    .planned = method->settings.trials.most};
    return store_add_case(job->store, job->run, &subject, error);
}

static const Value *as_texts(Arena *arena, const Value *value) {
    if (value_is_scalar(value)) return value_text(arena, value_to_text(arena, value));
    Value *list = value_list(arena);
    for (size_t i = 0; i < value_count(value); i++) value_push(list, as_texts(arena, value_at(value, i)));
    return list;
}

static bool record_run(Engine *engine, Error *error) {
    const Job *job = engine->shared.job;
    const Plan *plan = job->plan;
    Run *run = job->run;
    run->source = plan->recipe.path;
    value_put_text(run->environment, "tare", TARE_VERSION);
    facts_add_machine(run->environment);
    if (!job->share) value_put(run->environment, "git", facts_git(job->arena, plan->recipe.directory));
    if (plan->shard) value_put(run->environment, "shard", plan->shard);
    for (size_t i = 0; i < value_count(plan->vars); i++)
        value_set(run->vars, value_key_at(plan->vars, i), as_texts(job->arena, value_at(plan->vars, i)));

    for (size_t i = 0; plan->variants->name && i < plan->variant_count; i++)
        value_push_text(run->variants, plan->variants[i].name);

    Arena *scratch = arena_new();
    bool ok = store_begin(job->store, error) &&
              store_add_run(job->store, run, job->share ? NULL : plan_freeze(scratch, plan), error);
    for (size_t i = 0, count = 0; ok && i < plan->case_count; i++, arena_reset(scratch))
        for (const Worker *worker = engine->workers; ok && worker < engine->workers + engine->worker_count; worker++)
            if (is_share_of(engine, &plan->cases[i], worker))
                ok = (++count <= PLAN_MAX_CASES ||
                      fail_input(error, "on all its devices, the run is past the limit of 100,000 cases")) &&
                     add_case(engine, &plan->cases[i], worker->device.name, scratch, error);
    arena_free(scratch);
    if (!store_end(job->store, ok, error)) run->row = 0;
    return run->row;
}

static void warn_of_changes(Engine *engine) {
    const Job *job = engine->shared.job;
    const Value *before = value_get(job->run->environment, "git"),
                *now = facts_git(job->arena, job->plan->recipe.directory);
    if (!text_equal(value_get_text(before, "commit"), value_get_text(now, "commit")) ||
        !text_equal(value_get_text(before, "changes"), value_get_text(now, "changes")))
        shared_warn(&engine->shared, "the git commit or tracked files changed before the run was resumed, so its "
                                     "trials may be of different code");
    if (job->plan->changed_variable)
        shared_warn(&engine->shared, arena_format(job->arena, "{{%s}} had another value when the run began",
                                                  job->plan->changed_variable));
}

static bool record_resumption(Engine *engine, Error *error) {
    const Job *job = engine->shared.job;
    bool has_work = job->run->status != STATUS_OK;
    job->run->status = STATUS_RUNNING;
    if (has_work) warn_of_changes(engine);
    return store_update_run(job->store, job->run, error);
}

/* New or resumed, the work is what the store lists. */
static bool assign_case(void *context, Family *family, Error *error) {
    Engine *engine = context;
    const Job *job = engine->shared.job;
    const Case *stored = family->cases;
    const Value *worker_position = value_get(engine->worker_positions, stored->device),
                *case_position =
                    value_get(engine->case_positions, variant_label(family->arena, stored->id, stored->variant));
    if (!worker_position) return fail_system(error, "the run's device \"%s\" cannot be found now", stored->device);
    if (!case_position) return fail_input(error, "the run's plan no longer gives the case %s", stored->id);
    Worker *worker = &engine->workers[(size_t)worker_position->number];
    const PlannedCase *planned = &job->plan->cases[(size_t)case_position->number];
    const Method *method = planned->method;
    *ARENA_APPEND(job->arena, worker->tasks, worker->task_count) = (Task){
        .planned = planned,
        .expected = method->settings.trials.least,
        .subject = {.row = stored->row,
                    .id = planned->id,
                    .class_name = method->owner->name,
                    .method = method->name,
                    .device = worker->device.name,
                    .params = value_spelt(job->arena, stored->params),
                    .variant = method->settings.variant->name,
                    .rules = rules_of(engine, planned, job->arena),
                    .planned = stored->planned,
                    .status = stored->status},
    };
    engine->shared.progress.total += (int64_t)method->settings.trials.least + method->settings.warmup;
    return true;
}

/* A job goes on from the trials that its cases had, and from those of its own earlier starts. */
static void read_earlier_journals(Engine *engine) {
    const Job *job = engine->shared.job;
    Merger merger = merger_new(job->arena, engine->workers);
    const Value *names = directory_list(job->arena, job->share);
    for (size_t i = 0; i < value_count(names); i++)
        if (text_equal(value_at(names, i)->text, "earlier") || text_starts(value_at(names, i)->text, "journal-"))
            merge_journal(&merger, path_join(job->arena, job->share, value_at(names, i)->text), &(int64_t){0});
    for (size_t i = 0; i < engine->workers->task_count; i++) engine->workers->tasks[i].is_done = false;
    engine->shared.progress.done = 0;
    engine->shared.is_resumed = true;
    engine->shared.journal = job->journal;
}

static void run_workers(Engine *engine) {
    for (Worker *worker = engine->workers; worker < engine->workers + engine->worker_count; worker++) {
        void *(*work)(void *) = value_get(worker->device.found, "jobs") ? dispatch_run : worker_run;
        int cause = worker->task_count ? pthread_create(&worker->thread, NULL, work, worker) : 0;
        if (!cause) continue;
        Error error;
        fail_system(&error, "cannot start a thread for the device \"%s\": %s", worker->device.name, strerror(cause));
        shared_fail(&engine->shared, &error);
        worker->task_count = 0;
    }
    for (Worker *worker = engine->workers; worker < engine->workers + engine->worker_count; worker++) {
        while (worker->task_count) {
            struct timespec until;
            clock_gettime(CLOCK_REALTIME, &until);
            until.tv_sec += (until.tv_nsec + REDRAW_NANOSECONDS) / 1000000000;
            until.tv_nsec = (until.tv_nsec + REDRAW_NANOSECONDS) % 1000000000;
            if (pthread_timedjoin_np(worker->thread, NULL, &until) == 0) break;
            shared_show_again(&engine->shared);
        }
    }
}

static bool close_run(Engine *engine, Error *error) {
    const Job *job = engine->shared.job;
    Tally tally = {.has_error = engine->shared.has_failed || engine->shared.has_lost_device};
    if (engine->shared.has_failed) warnings_add(job->run->warnings, engine->shared.error.message);
    bool ok = points_tally_run(job->store, job->run, &tally, error);
    if (!engine->shared.is_detached) tally_demand_verdict(&tally, job->run);
    job->run->is_detached = engine->shared.is_detached;
    job->run->status = interrupt_signal() || job->run->is_detached ? STATUS_INTERRUPTED
                       : ok                                        ? tally_status(&tally)
                                                                   : STATUS_ERROR;
    job->run->fails_on_verdict = tally.has_forbidden_verdict;
    ok = points_close_run(job->store, job->run, error) && store_is_present(job->store, error) && ok;
    if (engine->shared.has_failed) *error = engine->shared.error;
    return ok && !engine->shared.has_failed;
}

bool engine_run(const Job *job, Error *error) {
    Engine engine = {
        .shared = {.job = job, .is_resumed = job->run->row, .lock = PTHREAD_MUTEX_INITIALIZER},
        .worker_positions = value_map(job->arena),
        .case_positions = value_map(job->arena),
    };
    for (size_t i = 0; i < job->plan->case_count; i++)
        value_put_number(
            engine.case_positions,
            variant_label(job->arena, job->plan->cases[i].id, job->plan->cases[i].method->settings.variant->name),
            (double)i);
    if (!store_hold_run(job->store, job->run, error) || !find_devices(&engine, error) ||
        (!engine.shared.is_resumed && !record_run(&engine, error)) ||
        !store_each_family(job->store, job->run, 0, READ_CASES, assign_case, &engine, error) ||
        (engine.shared.is_resumed && !record_resumption(&engine, error))) {
        job->run->row = 0;
        return false;
    }
    if (job->share) read_earlier_journals(&engine);
    interrupt_defer(2);
    if (job->audience.on_start) job->audience.on_start(job->audience.context, run_to_value(job->arena, job->run));
    run_workers(&engine);
    return close_run(&engine, error);
}
