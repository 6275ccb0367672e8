#include "engine/engine.h"

#include <string.h>
#include <time.h>

#include "analysis/golden.h"
#include "analysis/points.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "host/facts.h"
#include "plan/hazards.h"

enum { REDRAW_NANOSECONDS = 250 * 1000 * 1000, NANOSECONDS = 1000 * 1000 * 1000 };

static Worker *find_worker(const Engine *engine, const char *device) {
    for (size_t i = 0; i < engine->worker_count; i++)
        if (text_equal(engine->workers[i].device.name, device)) return &engine->workers[i];
    return NULL;
}

static bool add_worker(Engine *engine, const HardwareEntry *entry, const Value *found, Error *error) {
    const RunConfig *config = engine->recorder.config;
    Device device = {.name = value_get_text(found, "name"),
                     .identity = value_get_text(found, "identity"),
                     .entry = entry,
                     .found = found,
                     .most_jobs = (size_t)value_get_number(found, "jobs", 0)};
    if (find_worker(engine, device.name)) return fail_system(error, "two devices are called \"%s\"", device.name);
    const char *earlier = value_get_text(run_device_facts(config->run, device.name), "identity");
    if (earlier && !text_equal(earlier, device.identity))
        return fail_input(error, "the run began on %s, and its trials cannot be mixed with those of %s", earlier,
                          device.identity);
    *ARENA_APPEND(config->arena, engine->workers, engine->worker_count) =
        (Worker){.recorder = &engine->recorder, .meter = &engine->meter, .device = device};
    return true;
}

static bool has_cluster(const Engine *engine) {
    for (size_t i = 0; i < engine->worker_count; i++)
        if (engine->workers[i].device.most_jobs) return true;
    return false;
}

static bool find_devices(Engine *engine, Error *error) {
    Recorder *recorder = &engine->recorder;
    const RunConfig *config = recorder->config;
    for (size_t i = 0; i < config->plan->hardware_count; i++) {
        const HardwareEntry *entry = &config->plan->hardware[i];
        const Value *found = config->lua.find_devices(config->lua.context, entry, config->arena, error);
        if (!found) return error_prefix(error, "hardware \"%s\": ", entry->name);
        for (size_t j = 0; j < value_count(found); j++)
            if (!add_worker(engine, entry, value_at(found, j), error)) return false;
        recorder->case_copies += entry->spreads ? 1 : value_count(found);
    }
    recorder->device_count = engine->worker_count;
    if (config->job) recorder->case_copies = config->job->case_copies;
    for (size_t i = 0; has_cluster(engine) && i < config->plan->case_count; i++)
        if (config->plan->cases[i].method->tried)
            return fail_input(error, "%s is a search, and a cluster's jobs need their cases beforehand",
                              config->plan->cases[i].id);
    if (config->detaches && !has_cluster(engine))
        return fail_input(error, "--detach needs hardware that is a cluster, such as slurm");
    return true;
}

/* With `spread`, an entry's devices take the cases in turn. Those that are compared stay together. */
static bool runs_on(const Engine *engine, const PlannedCase *planned, const Worker *worker) {
    const HardwareEntry *entry = worker->device.entry;
    if (!entry->spreads) return true;
    size_t earlier = 0, later = 0;
    for (const Worker *other = engine->workers; other < engine->workers + engine->worker_count; other++) {
        if (other->device.entry == entry && other < worker) earlier++;
        if (other->device.entry == entry && other > worker) later++;
    }
    return planned->turn % (earlier + 1 + later) == earlier;
}

static Case case_of(const Engine *engine, const PlannedCase *planned, const Worker *worker, Arena *arena) {
    const Method *method = planned->method;
    return (Case){.id = planned->id,
                  .class_name = method->owner->name,
                  .method = method->name,
                  .device = worker->device.name,
                  .variant = method->settings.variant->name,
                  .params = value_to_texts(arena, planned->params),
                  .rules = method->settings.rules,
                  .pairing = plan_pairing(engine->recorder.config->plan, planned, engine->recorder.case_copies),
                  .planned = method->settings.trials.most};
}

static bool store_cases(const Engine *engine, Error *error) {
    const RunConfig *config = engine->recorder.config;
    if (config->plan->case_count * engine->recorder.case_copies > PLAN_MAX_CASES && !config->job)
        return fail_input(error, "on all its devices, the run is past the limit of 100,000 cases");
    Arena *scratch = arena_new();
    bool ok = true;
    for (size_t i = 0; ok && i < config->plan->case_count; i++) {
        const PlannedCase *planned = &config->plan->cases[i];
        for (size_t j = 0; ok && j < engine->worker_count; j++) {
            if (!runs_on(engine, planned, &engine->workers[j])) continue;
            Case added = case_of(engine, planned, &engine->workers[j], scratch);
            added.rules = golden_attach(config->goldens, &added, scratch);
            ok = store_add_case(config->store, config->run, &added, error);
        }
        arena_reset(scratch);
    }
    arena_free(scratch);
    return ok;
}

static void describe_devices(const Engine *engine) {
    const RunConfig *config = engine->recorder.config;
    for (size_t i = 0; i < engine->worker_count; i++) {
        const Device *device = &engine->workers[i].device;
        Value *facts = value_map(config->arena);
        value_put_text(facts, "kind", device->entry->kind);
        value_put_text(facts, "identity", device->identity);
        value_put(config->run->devices, device->name,
                  value_overlay(config->arena, facts, value_get(device->found, "facts")));
    }
}

static bool is_of_one_revision(const Plan *plan) { return plan->request.at && !plan->request.against; }

static const Value *describe_code(const RunConfig *config) {
    const Plan *plan = config->plan;
    Value *facts = facts_git(config->arena, plan->recipe.directory);
    if (!is_of_one_revision(plan)) return facts;
    const Variant *variant = plan->variants;
    while (variant + 1 < plan->variants + plan->variant_count && variant->ref != plan->request.at) variant++;
    const char *commit = run_revision(config->run, variant_side(variant));
    return facts_git_at(config->arena, plan->recipe.directory, facts, commit);
}

/* Classes with environments of their own may have several versions of a package between them. */
static void describe_packages(const RunConfig *config) {
    Value *versions = value_map(config->arena);
    const Plan *plan = config->plan;
    const Value *last = NULL;
    for (size_t i = 0; i < plan->method_count; i++) {
        const Value *packages = plan->methods[i]->settings.packages;
        for (size_t j = 0; packages != last && j < value_count(packages); j++) {
            const char *name = value_key_at(packages, j)->text;
            if (!value_get(versions, name)) value_put(versions, name, value_list(config->arena));
            warnings_add((Value *)value_get(versions, name), value_to_text(config->arena, value_at(packages, j)));
        }
        last = packages;
    }
    for (size_t i = 0; i < versions->length; i++)
        value_put_text(versions, value_key_at(versions, i)->text, value_to_text(config->arena, value_at(versions, i)));
    if (versions->length) value_put(config->run->environment, "packages", versions);
}

static void describe_run(const RunConfig *config) {
    const Plan *plan = config->plan;
    Arena *arena = config->arena;
    Run *run = config->run;
    run->source = plan->recipe.path;
    value_put_text(run->environment, "tare", TARE_VERSION);
    facts_add_machine(run->environment);
    if (!config->job) value_put(run->environment, "git", describe_code(config));
    describe_packages(config);
    if (plan->settings.wrap) value_put(run->environment, "wrap", value_spelt(arena, plan->settings.wrap));
    if (plan->shard) value_put(run->environment, "shard", plan->shard);
    for (size_t i = 0; i < value_count(plan->vars); i++) {
        const Value *var = value_at(plan->vars, i);
        const Value *text =
            value_is_scalar(var) ? value_text(arena, value_to_text(arena, var)) : value_to_texts(arena, var);
        value_set(run->vars, value_key_at(plan->vars, i), text);
    }
    for (size_t i = 0; i < plan->variant_count; i++)
        if (plan->variants[i].name) value_push_text(run->variants, plan->variants[i].name);
}

static bool store_new_run(Engine *engine, Error *error) {
    const RunConfig *config = engine->recorder.config;
    describe_devices(engine);
    describe_run(config);
    Arena *scratch = arena_new();
    const char *frozen_plan = config->job ? NULL : plan_freeze(scratch, config->plan);
    bool ok = store_begin(config->store, error) && store_add_run(config->store, config->run, frozen_plan, error) &&
              store_cases(engine, error);
    arena_free(scratch);
    if (!store_end(config->store, ok, error)) return false;
    if (config->job) return true;
    const char *warning = plan_control_warning(config->arena, config->plan);
    if (warning) recorder_warn(&engine->recorder, warning);
    const Value *hazards = plan_hazards(config->arena, config->plan);
    for (size_t i = 0; i < hazards->length; i++) recorder_warn(&engine->recorder, value_at(hazards, i)->text);
    return true;
}

static void warn_of_changed_code(Engine *engine) {
    const RunConfig *config = engine->recorder.config;
    const Value *before = value_get(config->run->environment, "git");
    const Value *now = describe_code(config);
    if (!text_equal(value_get_text(before, "commit"), value_get_text(now, "commit")) ||
        !text_equal(value_get_text(before, "changes"), value_get_text(now, "changes")))
        recorder_warn(&engine->recorder, "the git commit or tracked files changed before the run was resumed, so its "
                                         "trials may be of different code");
    if (config->plan->changed_variable)
        recorder_warn(&engine->recorder, arena_format(config->arena, "{{%s}} had another value when the run began",
                                                      config->plan->changed_variable));
}

static bool store_resumption(Engine *engine, Error *error) {
    const RunConfig *config = engine->recorder.config;
    bool has_work = config->run->status != STATUS_OK;
    config->run->status = STATUS_RUNNING;
    if (has_work) warn_of_changed_code(engine);
    return store_update_run(config->store, config->run, error);
}

typedef struct {
    Engine *engine;
    Names labels; /* of the plan's cases: each one's id with its variant */
} TaskLister;

static bool add_task(void *context, CaseTree *tree, Error *error) {
    const TaskLister *lister = context;
    Engine *engine = lister->engine;
    const RunConfig *config = engine->recorder.config;
    const Case *stored = tree->cases;
    if (stored->rules->tried) return true; /* Its search comes to it again. */
    Worker *worker = find_worker(engine, stored->device);
    if (!worker) return fail_system(error, "the run's device \"%s\" cannot be found now", stored->device);
    size_t position = names_find(lister->labels, variant_label(tree->arena, stored->id, stored->variant));
    if (position == NOT_FOUND) return fail_input(error, "the run's plan no longer gives the case %s", stored->id);

    const PlannedCase *planned = &config->plan->cases[position];
    const Settings *settings = &planned->method->settings;
    Task task = {.planned = planned,
                 .stored = case_of(engine, planned, worker, config->arena),
                 .expected_trials = settings->trials.least};
    task.stored.row = stored->row;
    task.stored.planned = stored->planned;
    task.stored.status = stored->status;
    *ARENA_APPEND(config->arena, worker->tasks, worker->task_count) = task;
    meter_expect(&engine->meter, (int64_t)settings->trials.least + settings->warmup);
    return true;
}

/* Whether the run is new or resumed, its work is what the store lists. */
static bool list_tasks(Engine *engine, Error *error) {
    const RunConfig *config = engine->recorder.config;
    Arena *scratch = arena_new();
    TaskLister lister = {engine, names_new(scratch)};
    bool ok = true;
    for (size_t i = 0; ok && i < config->plan->case_count; i++) {
        const PlannedCase *planned = &config->plan->cases[i];
        const char *label = variant_label(scratch, planned->id, planned->method->settings.variant->name);
        if (names_add(lister.labels, label) != i) ok = fail_input(error, "two cases would be called %s", label);
    }
    ok = ok && store_each_case_tree(config->store, config->run, READ_CASES, add_task, &lister, error);
    arena_free(scratch);
    return ok;
}

Engine *engine_open(const RunConfig *config, Error *error) {
    bool is_resumed = config->run->row;
    Engine *engine = arena_allocate(config->arena, sizeof *engine);
    engine->recorder =
        (Recorder){.config = config, .has_earlier_trials = is_resumed, .lock = PTHREAD_MUTEX_INITIALIZER};
    engine->meter.recorder = &engine->recorder;
    if (!store_hold_run(config->store, config->run, error) || !find_devices(engine, error)) return NULL;
    if (!is_resumed && !store_new_run(engine, error)) return NULL;
    if (!list_tasks(engine, error)) return NULL;
    if (is_resumed && !store_resumption(engine, error)) return NULL;
    return engine;
}

static void *work(void *argument) {
    Worker *worker = argument;
    if (worker->device.most_jobs) worker->recorder->config->drive_cluster(worker);
    else worker_run(worker);
    return NULL;
}

static void start_worker(Worker *worker) {
    int cause = pthread_create(&worker->thread, NULL, work, worker);
    worker->has_thread = cause == 0;
    if (worker->has_thread) return;
    Error error;
    fail_system(&error, "cannot start a thread for the device \"%s\": %s", worker->device.name, strerror(cause));
    recorder_fail(worker->recorder, &error);
}

/* Meanwhile it redraws the progress, so that the time left goes down during a long trial too. */
static void await_worker(Worker *worker) {
    for (;;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + REDRAW_NANOSECONDS) / NANOSECONDS;
        until.tv_nsec = (until.tv_nsec + REDRAW_NANOSECONDS) % NANOSECONDS;
        if (pthread_timedjoin_np(worker->thread, NULL, &until) == 0) return;
        meter_show_again(worker->meter);
    }
}

/* How the engine itself has fared. What became of the cases is for the result to add. */
static Status engine_status(const Recorder *recorder) {
    if (interrupt_signal() || recorder->is_detached) return STATUS_INTERRUPTED;
    if (recorder->has_failed || recorder->has_lost_device) return STATUS_ERROR;
    return STATUS_OK;
}

static bool close_run(const Recorder *recorder, Result *result, Error *error) {
    const RunConfig *config = recorder->config;
    config->run->status = engine_status(recorder);
    if (recorder->has_failed) warnings_add(config->run->warnings, recorder->error.message);
    ResultOptions options = {.purpose = RESULT_OF_RUN};
    bool ok = run_close(config->store, config->run, options, config->arena, result, error);
    if (recorder->has_failed) {
        *error = recorder->error;
        ok = false;
    }
    result->incidents.has_system_failure = !ok;
    result->incidents.is_detached = ok && recorder->is_detached;
    return ok;
}

bool engine_run(Engine *engine, Result *result, Error *error) {
    const RunConfig *config = engine->recorder.config;
    interrupt_defer(2);
    if (config->listener.on_start)
        config->listener.on_start(config->listener.context, run_to_value(config->arena, config->run));
    for (size_t i = 0; i < engine->worker_count; i++)
        if (engine->workers[i].task_count) start_worker(&engine->workers[i]);
    for (size_t i = 0; i < engine->worker_count; i++)
        if (engine->workers[i].has_thread) await_worker(&engine->workers[i]);
    recorder_flush(&engine->recorder);
    return close_run(&engine->recorder, result, error);
}
