#include "engine/batch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/journal.h"
#include "store/history.h"

static bool lacks_trials(const Case *stored) {
    int finished = 0;
    for (size_t i = 0; i < stored->trial_count; i++)
        finished += case_trial_counts(stored, i) && stored->trials[i].status != STATUS_INTERRUPTED &&
                    stored->trials[i].status != STATUS_ERROR;
    return finished < stored->planned;
}

static bool note_lack(void *context, Family *family, Error *error) {
    (void)error;
    *(bool *)context |= lacks_trials(family->cases);
    return true;
}

bool *batch_find_missing(Worker *worker, Arena *arena) {
    bool *is_missing = arena_allocate(arena, worker->task_count);
    for (size_t i = 0, sides; i < worker->task_count; i += sides) {
        bool lacks = false;
        sides = worker->tasks[i].planned->side_count;
        for (size_t j = i; j < i + sides; j++)
            if (!worker->tasks[j].is_done) shared_visit(worker->shared, &worker->tasks[j].subject, note_lack, &lacks);
        memset(is_missing + i, lacks, sides);
    }
    return is_missing;
}

typedef struct {
    size_t first; /* its task */
    double seconds;
    size_t job;
} Load;

static int by_weight(const void *left, const void *right) {
    const Load *a = left, *b = right;
    return a->seconds != b->seconds ? (a->seconds < b->seconds) - (a->seconds > b->seconds)
                                    : (a->first > b->first) - (a->first < b->first);
}

static int by_job(const void *left, const void *right) {
    const Load *a = left, *b = right;
    return a->job != b->job ? (a->job > b->job) - (a->job < b->job) : (a->first > b->first) - (a->first < b->first);
}

/* A group that history does not know is taken to be like the mean of those that it does. */
static Load *weigh_groups(Worker *worker, const bool *is_missing, size_t *count, Arena *arena) {
    Load *loads = NULL;
    double known_sum = 0, known_count = 0;
    for (size_t i = 0; i < worker->task_count; i += worker->tasks[i].planned->side_count) {
        if (is_missing && !is_missing[i]) continue;
        const Settings *settings = &worker->tasks[i].planned->method->settings;
        double seconds = 0;
        for (size_t j = i; j < i + worker->tasks[i].planned->side_count; j++)
            seconds += shared_last_time(worker->shared, &worker->tasks[j].subject) *
                       (settings->trials.least + settings->warmup);
        *ARENA_APPEND(arena, loads, *count) = (Load){i, seconds, 0};
        known_sum += isnan(seconds) ? 0 : seconds;
        known_count += !isnan(seconds);
    }
    for (size_t i = 0; i < *count; i++)
        if (!(loads[i].seconds > 0)) loads[i].seconds = known_sum ? known_sum / known_count : 1;
    return loads;
}

/* The longest first, each to the job that has least so far. */
static void share_out(Load *loads, size_t count, size_t job_count, Arena *arena) {
    double *totals = arena_allocate(arena, job_count * sizeof *totals);
    qsort(loads, count, sizeof *loads, by_weight);
    for (Load *load = loads; load < loads + count; load++) {
        for (size_t job = 1; job < job_count; job++)
            if (totals[job] < totals[load->job]) load->job = job;
        totals[load->job] += load->seconds;
    }
    qsort(loads, count, sizeof *loads, by_job);
}

static bool write_json(const char *directory, const char *name, const Value *value, Error *error) {
    const char *text = json_text(value->arena, value);
    return file_write(path_join(value->arena, directory, name), text, strlen(text), error);
}

static bool add_earlier(void *context, Family *family, Error *error) {
    (void)error;
    journal_of_family(family, context);
    return true;
}

static bool write_share(Worker *worker, const char *directory, const Load *first, const Load *end, Error *error) {
    Arena *arena = arena_new();
    Value *cases = value_list(arena);
    Buffer earlier = {0};
    for (const Load *load = first; load < end; load++) {
        for (size_t side = 0; side < worker->tasks[load->first].planned->side_count; side++) {
            Case *subject = &worker->tasks[load->first + side].subject;
            value_push_text(cases, variant_label(arena, subject->id, subject->variant));
            if (worker->shared->is_resumed) shared_visit(worker->shared, subject, add_earlier, &earlier);
            if (subject->status) shared_set_status(worker->shared, subject, STATUS_NONE, NULL, NULL);
        }
    }
    const char *own = arena_format(arena, "%s/%zu", directory, first->job);
    bool ok = write_json(own, "cases.json", cases, error) &&
              (!earlier.length || file_write(path_join(arena, own, "earlier"), earlier.data, earlier.length, error));
    buffer_free(&earlier);
    arena_free(arena);
    return ok;
}

static const Value *describe_batch(const Worker *worker, size_t job_count, Arena *arena) {
    const Job *job = worker->shared->job;
    Value *batch = value_map(arena), *roots = value_list(arena);
    for (size_t i = 0; i < job->plan->variant_count; i++) value_push_text(roots, job->plan->variants[i].root);
    value_put_number(batch, "jobs", (double)job_count);
    value_put_text(batch, "id", job->run->id);
    value_put_number(batch, "seed", job->run->seed);
    value_put_number(batch, "started", (double)job->run->started);
    value_put_text(batch, "device", worker->device.name);
    value_put_number(batch, "device_count", (double)worker->shared->device_count);
    value_put_text(batch, "directory", job->plan->recipe.directory);
    value_put(batch, "resources", job->plan->resources);
    value_put(batch, "roots", roots);
    value_put(batch, "fails_fast", value_flag(arena, job->fails_fast));
    value_put_text(batch, "plan", plan_freeze(arena, job->plan));
    return batch;
}

size_t batch_write(Worker *worker, const char *directory, size_t most_jobs, Arena *arena) {
    size_t count = 0;
    const bool *is_missing = worker->shared->is_resumed ? batch_find_missing(worker, arena) : NULL;
    Load *loads = weigh_groups(worker, is_missing, &count, arena);
    size_t job_count = count < most_jobs ? count : most_jobs;
    if (!job_count) return 0;
    share_out(loads, count, job_count, arena);
    Error error;
    bool ok = true;
    for (const Load *first = loads, *end = loads; ok && first < loads + count; first = end) {
        while (end < loads + count && end->job == first->job) end++;
        ok = write_share(worker, directory, first, end, &error);
    }
    if (ok && write_json(directory, "batch.json", describe_batch(worker, job_count, arena), &error)) return job_count;
    shared_fail(worker->shared, &error);
    return 0;
}

const Value *batch_read_json(const char *directory, const char *name, Arena *arena, Error *error) {
    Buffer text = {0};
    const char *path = path_join(arena, directory, name);
    const Value *value =
        file_read(path, JSON_MAX_BYTES, &text, error) ? json_parse(arena, text.data, text.length, error) : NULL;
    buffer_free(&text);
    return value;
}

bool batch_read(const Value *batch, const char *own, const PlanExtensions *lua, Job *job, Error *error) {
    Arena *arena = job->arena;
    Plan *plan = arena_allocate(arena, sizeof *plan);
    const Value *cases = batch_read_json(own, "cases.json", arena, error), *resources = value_get(batch, "resources");
    if (!cases || !plan_thaw(arena, value_to_text(arena, value_get(batch, "plan")), lua, plan, error)) return false;
    for (size_t i = 0; i < value_count(resources); i++)
        value_set(plan->resources, value_key_at(resources, i), value_at(resources, i));
    for (size_t i = 0; i < plan->variant_count && i < value_count(value_get(batch, "roots")); i++)
        plan->variants[i].root = value_at(value_get(batch, "roots"), i)->text;
    *plan->hardware = (HardwareEntry){value_get_text(batch, "device"), "local", value_map(arena), false};
    plan->hardware_count = 1;
    plan->treatment_count *= (size_t)value_get_number(batch, "device_count", 1);

    Value *is_own = value_map(arena);
    for (size_t i = 0; i < value_count(cases); i++) value_set(is_own, value_at(cases, i), cases);
    size_t kept = 0;
    for (const PlannedCase *planned = plan->cases; planned < plan->cases + plan->case_count; planned++)
        if (value_get(is_own, variant_label(arena, planned->id, planned->method->settings.variant->name)))
            plan->cases[kept++] = *planned;
    plan->case_count = kept;

    job->plan = plan;
    job->run->id = value_get_text(batch, "id");
    job->run->seed = (uint32_t)value_get_number(batch, "seed", 0);
    job->run->started = (int64_t)value_get_number(batch, "started", 0);
    job->fails_fast = value_get_flag(batch, "fails_fast", false);
    job->share = own;
    job->journal = arena_format(arena, "%s/journal-%lld", own, (long long)clock_now());
    return kept == value_count(cases) || fail_input(error, "the plan no longer gives all of this job's cases");
}
