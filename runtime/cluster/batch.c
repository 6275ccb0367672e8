#include "cluster/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "cluster/journal.h"

/* The sides of one comparison, or a case by itself. They go to one job together. */
typedef struct {
    size_t first_task, task_count;
    double seconds; /* that they are expected to take */
    size_t job;
} Load;

static bool lacks_trials(Worker *worker, const Task *task) {
    if (task->is_done) return false;
    CaseTree tree = {.arena = arena_new()};
    bool lacks = false;
    if (recorder_read_case(worker->recorder, &task->stored, READ_TRIALS, &tree)) {
        const Case *stored = tree.cases;
        int finished = 0;
        for (size_t i = 0; i < stored->trial_count; i++) {
            Status status = stored->trials[i].status;
            if (case_trial_counts(stored, i) && status != STATUS_INTERRUPTED && status != STATUS_ERROR) finished++;
        }
        lacks = finished < stored->planned;
    }
    arena_free(tree.arena);
    return lacks;
}

bool *batch_find_missing(Worker *worker, Arena *arena) {
    bool *is_missing = arena_allocate(arena, worker->task_count * sizeof *is_missing);
    for (size_t first = 0; first < worker->task_count; first += worker->tasks[first].planned->side_count) {
        size_t end = first + worker->tasks[first].planned->side_count;
        bool lacks = false;
        for (size_t i = first; i < end && !lacks; i++) lacks = lacks_trials(worker, &worker->tasks[i]);
        for (size_t i = first; i < end; i++) is_missing[i] = lacks;
    }
    return is_missing;
}

/* NaN if the history does not know one of its cases. */
static double expected_seconds(Worker *worker, const Load *load) {
    double seconds = 0;
    for (size_t i = 0; i < load->task_count; i++) {
        const Task *task = &worker->tasks[load->first_task + i];
        int attempts = task_settings(task)->trials.least + task_settings(task)->warmup;
        seconds += attempts * recorder_last_wall_time(worker->recorder, &task->stored);
    }
    return seconds;
}

/* A load that the history does not know is taken to be like the mean of those that it does. */
static void guess_unknown_loads(Load *loads, size_t count) {
    double known_seconds = 0, known_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(loads[i].seconds)) continue;
        known_seconds += loads[i].seconds;
        known_count++;
    }
    double guess = known_seconds > 0 ? known_seconds / known_count : 1;
    for (size_t i = 0; i < count; i++)
        if (isnan(loads[i].seconds) || loads[i].seconds <= 0) loads[i].seconds = guess;
}

static Load *list_loads(Worker *worker, size_t *count, Arena *arena) {
    const bool *is_missing = worker->recorder->has_earlier_trials ? batch_find_missing(worker, arena) : NULL;
    Load *loads = NULL;
    for (size_t i = 0; i < worker->task_count; i += worker->tasks[i].planned->side_count) {
        if (is_missing && !is_missing[i]) continue;
        Load load = {.first_task = i, .task_count = worker->tasks[i].planned->side_count};
        load.seconds = expected_seconds(worker, &load);
        *ARENA_APPEND(arena, loads, *count) = load;
    }
    guess_unknown_loads(loads, *count);
    return loads;
}

static int in_plan_order(const Load *left, const Load *right) { return left->first_task < right->first_task ? -1 : 1; }

static int longest_first(const void *left, const void *right) {
    const Load *a = left, *b = right;
    if (a->seconds == b->seconds) return in_plan_order(a, b);
    return a->seconds > b->seconds ? -1 : 1;
}

static int by_job(const void *left, const void *right) {
    const Load *a = left, *b = right;
    if (a->job == b->job) return in_plan_order(a, b);
    return a->job < b->job ? -1 : 1;
}

/* Each load, the longest first, goes to the job that has least so far. Afterwards they are sorted by job. */
static void allot_loads(Load *loads, size_t count, size_t job_count, Arena *arena) {
    double *totals = arena_allocate(arena, job_count * sizeof *totals);
    qsort(loads, count, sizeof *loads, longest_first);
    for (Load *load = loads; load < loads + count; load++) {
        for (size_t job = 1; job < job_count; job++)
            if (totals[job] < totals[load->job]) load->job = job;
        totals[load->job] += load->seconds;
    }
    qsort(loads, count, sizeof *loads, by_job);
}

static bool write_json(const char *directory, const char *name, const Value *container, Error *error) {
    const char *text = json_text(container->arena, container);
    return file_write(path_join(container->arena, directory, name), text, strlen(text), error);
}

static const Value *read_json(const char *directory, const char *name, Arena *arena, Error *error) {
    Buffer text = {0};
    const Value *value = NULL;
    if (file_read(path_join(arena, directory, name), JSON_MAX_BYTES, &text, error))
        value = json_parse(arena, text.data, text.length, error);
    buffer_free(&text);
    return value;
}

static void add_earlier_trials(Worker *worker, const Task *task, Buffer *journal) {
    CaseTree tree = {.arena = arena_new()};
    if (recorder_read_case(worker->recorder, &task->stored, READ_TRIALS, &tree)) journal_of_case_tree(&tree, journal);
    arena_free(tree.arena);
}

static bool write_job(Worker *worker, const char *directory, const Load *loads, size_t count, Error *error) {
    Arena *arena = arena_new();
    Value *labels = value_list(arena);
    Buffer earlier = {0};
    for (const Load *load = loads; load < loads + count; load++) {
        for (size_t i = 0; i < load->task_count; i++) {
            Task *task = &worker->tasks[load->first_task + i];
            value_push_text(labels, variant_label(arena, task->stored.id, task->stored.variant));
            if (worker->recorder->has_earlier_trials) add_earlier_trials(worker, task, &earlier);
            /* An error from an earlier batch no longer stands. */
            if (task->stored.status != STATUS_NONE)
                recorder_set_status(worker->recorder, &task->stored, STATUS_NONE, NULL, NULL);
        }
    }
    const char *job_directory = arena_format(arena, "%s/%zu", directory, loads->job);
    bool ok = write_json(job_directory, "cases.json", labels, error);
    if (ok && earlier.length)
        ok = file_write(path_join(arena, job_directory, "earlier"), earlier.data, earlier.length, error);
    buffer_free(&earlier);
    arena_free(arena);
    return ok;
}

static bool write_jobs(Worker *worker, const char *directory, const Load *loads, size_t count, Error *error) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && loads[end].job == loads[first].job) end++;
        if (!write_job(worker, directory, &loads[first], end - first, error)) return false;
    }
    return true;
}

static const Value *describe_batch(const Worker *worker, size_t job_count, Arena *arena) {
    const RunConfig *config = worker->recorder->config;
    Value *roots = value_list(arena);
    Value *environments = value_list(arena);
    for (size_t i = 0; i < config->plan->variant_count; i++) {
        value_push_text(roots, config->plan->variants[i].root);
        value_push(environments, value_overlay(arena, config->plan->variants[i].environment, NULL));
    }
    Value *batch = value_map(arena);
    value_put_number(batch, "jobs", (double)job_count);
    value_put_text(batch, "id", config->run->id);
    value_put_number(batch, "seed", config->run->seed);
    value_put_number(batch, "started", (double)config->run->started);
    value_put_text(batch, "device", worker->device.name);
    value_put_text(batch, "directory", config->plan->recipe.directory);
    value_put_text(batch, "plan", plan_freeze(arena, config->plan));
    value_put(batch, "resources", config->plan->resources);
    value_put(batch, "roots", roots);
    value_put(batch, "environments", environments);
    value_put(batch, "fails_fast", value_flag(arena, config->fails_fast));
    value_put_number(batch, "case_copies", (double)worker->recorder->case_copies);
    value_put(batch, "instruments", value_get(worker->device.found, "instruments"));
    return batch;
}

bool batch_read(const char *directory, Arena *arena, Batch *batch, Error *error) {
    const Value *encoded = read_json(directory, "batch.json", arena, error);
    *batch = (Batch){
        .job_count = (size_t)value_get_number(encoded, "jobs", 0),
        .run_id = value_to_text(arena, value_get(encoded, "id")),
        .seed = (uint32_t)value_get_number(encoded, "seed", 0),
        .started = (int64_t)value_get_number(encoded, "started", 0),
        .device = value_to_text(arena, value_get(encoded, "device")),
        .directory = value_to_text(arena, value_get(encoded, "directory")),
        .frozen_plan = value_to_text(arena, value_get(encoded, "plan")),
        .resources = value_get(encoded, "resources"),
        .roots = value_get(encoded, "roots"),
        .environments = value_get(encoded, "environments"),
        .fails_fast = value_get_flag(encoded, "fails_fast", false),
        .job = {.case_copies = (size_t)value_get_number(encoded, "case_copies", 1),
                .instruments = value_get(encoded, "instruments")},
    };
    return encoded;
}

const Value *batch_read_job_cases(const char *job_directory, Arena *arena, Error *error) {
    return read_json(job_directory, "cases.json", arena, error);
}

size_t batch_write(Worker *worker, const char *directory, Arena *arena) {
    size_t count = 0;
    Load *loads = list_loads(worker, &count, arena);
    size_t job_count = count < worker->device.most_jobs ? count : worker->device.most_jobs;
    if (!job_count) return 0;
    allot_loads(loads, count, job_count, arena);
    Error error;
    if (write_jobs(worker, directory, loads, count, &error) &&
        write_json(directory, "batch.json", describe_batch(worker, job_count, arena), &error))
        return job_count;
    recorder_fail(worker->recorder, &error);
    return 0;
}
