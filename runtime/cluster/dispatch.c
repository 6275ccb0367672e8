#include "cluster/dispatch.h"

#include <math.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "cluster/batch.h"
#include "cluster/merge.h"

#define SHORTEST_PAUSE 0.3
#define LONGEST_PAUSE 30.0
#define CANCEL_SECONDS 10.0
/* A job that has ended may be about to be requeued, and its last lines may be slow to show on a network's disk. */
enum { POLLS_TO_BE_SURE = 3 };

typedef struct {
    Value *offsets;     /* how much of each of its journals is merged */
    bool is_done;       /* its journal says so, and nothing else counts as success */
    const char *ending; /* how the scheduler says that it ended */
    int polls_ended;    /* how many polls in a row have said so */
} Job;

/* What one poll has shown. */
typedef struct {
    size_t queued, running, finished;
    const char *reason; /* why the first queued job waits */
    bool has_doubt;     /* whether some job is over */
} JobCounts;

typedef struct {
    Worker *worker;
    Recorder *recorder;
    Interpreter *interpreter;
    Arena *arena, *scratch; /* the second is of one poll */
    Merger merger;
    const char *directory; /* of the batch in hand */
    Value *batch;          /* as the kind gets it: `directory`, `name` and `jobs` */
    Job *jobs;
    size_t job_count;
    const char *shown_activity;
} Dispatcher;

static const Value *call_kind(Dispatcher *dispatcher, const char *function, const Value *first, const Value *second,
                              Error *error) {
    const Value *arguments[] = {first, second, NULL};
    return dispatcher->recorder->config->lua.call_kind(dispatcher->interpreter, function, arguments,
                                                       dispatcher->scratch, error);
}

static const char *job_directory(const Dispatcher *dispatcher, const Job *job) {
    return arena_format(dispatcher->scratch, "%s/%td", dispatcher->directory, job - dispatcher->jobs);
}

static void merge_job(Dispatcher *dispatcher, Job *job) {
    const char *directory = job_directory(dispatcher, job);
    const Value *names = directory_list(dispatcher->scratch, directory);
    for (size_t i = 0; i < value_count(names); i++) {
        const char *name = value_at(names, i)->text;
        if (!text_starts(name, "journal-")) continue;
        int64_t before = (int64_t)value_get_number(job->offsets, name, 0), offset = before;
        if (merge_journal(&dispatcher->merger, path_join(dispatcher->scratch, directory, name), &offset))
            job->is_done = true;
        if (offset > before) value_put_number(job->offsets, name, (double)offset);
    }
}

/* `state` is what the kind says of the job, and is NULL if it could not be asked. */
static void count_job(Dispatcher *dispatcher, Job *job, const Value *state, JobCounts *counts) {
    const char *ending = value_get_text(state, "ending"), *waiting = value_get_text(state, "waiting");
    if (ending) job->polls_ended++;
    else if (state) job->polls_ended = 0;
    if (ending && job->polls_ended == 1) job->ending = arena_text(dispatcher->arena, ending);

    if (job->is_done || job->polls_ended >= POLLS_TO_BE_SURE) {
        counts->finished++;
        return;
    }
    if (ending || value_get_flag(state, "is_unsure", false)) counts->has_doubt = true;
    if (!counts->reason) counts->reason = waiting;
    if (waiting) counts->queued++;
    else counts->running++;
}

static void show_jobs(Dispatcher *dispatcher, JobCounts counts) {
    const char *reason = counts.reason ? arena_format(dispatcher->scratch, " (%s)", counts.reason) : "";
    const char *activity = arena_format(dispatcher->scratch, "%zu job(s) queued%s, %zu running, %zu finished",
                                        counts.queued, reason, counts.running, counts.finished);
    bool is_new = !text_equal(activity, dispatcher->shown_activity);
    /* The progress may be drawn again after this thread has ended. */
    if (is_new) dispatcher->shown_activity = recorder_keep_text(dispatcher->recorder, activity);
    Progress progress = {
        .subject = dispatcher->worker->device.name, .activity = dispatcher->shown_activity, .is_new = is_new};
    meter_show(dispatcher->worker->meter, progress, 0);
}

/* Asks the scheduler first and merges second, so that a job which has ended has nothing more to say. */
static JobCounts poll_jobs(Dispatcher *dispatcher) {
    arena_reset(dispatcher->scratch);
    Error error;
    const Value *states = call_kind(dispatcher, "poll", dispatcher->batch, NULL, &error);
    if (!states && !interrupt_signal()) message("tare: warning: %s; asking again", error.message);
    JobCounts counts = {0};
    recorder_begin_batch(dispatcher->recorder);
    for (size_t i = 0; i < dispatcher->job_count; i++) {
        Job *job = &dispatcher->jobs[i];
        if (!job->is_done) merge_job(dispatcher, job);
        count_job(dispatcher, job, value_at(states, i), &counts);
    }
    recorder_end_batch(dispatcher->recorder);
    show_jobs(dispatcher, counts);
    return counts;
}

static void fail_job(Dispatcher *dispatcher, const Job *job, const bool *is_missing) {
    const char *directory = job_directory(dispatcher, job);
    const char *log = arena_format(dispatcher->scratch, "%s.log", directory);
    const Value *labels = batch_read_job_cases(directory, dispatcher->scratch, &(Error){0});
    bool has_left_cases = false;
    for (size_t i = 0; i < value_count(labels); i++) {
        size_t position = names_find(dispatcher->merger.labels, value_at(labels, i)->text);
        if (position == NOT_FOUND || !is_missing[position]) continue;
        has_left_cases = true;
        recorder_set_status(dispatcher->recorder, &dispatcher->worker->tasks[position].stored, STATUS_ERROR,
                            job->ending, file_size(log) > 0 ? log : NULL);
    }
    dispatcher->recorder->has_lost_device = true;
    if (has_left_cases) message("tare: error: %s; `tare run --resume` submits what it left", job->ending);
    else recorder_warn(dispatcher->recorder, arena_format(dispatcher->scratch, "%s after its last trial", job->ending));
}

static bool are_all_done(const Dispatcher *dispatcher) {
    for (size_t i = 0; i < dispatcher->job_count; i++)
        if (!dispatcher->jobs[i].is_done) return false;
    return true;
}

static void fail_unfinished_jobs(Dispatcher *dispatcher) {
    if (are_all_done(dispatcher)) return;
    const bool *is_missing = batch_find_missing(dispatcher->worker, dispatcher->arena);
    for (size_t i = 0; i < dispatcher->job_count; i++)
        if (!dispatcher->jobs[i].is_done) fail_job(dispatcher, &dispatcher->jobs[i], is_missing);
}

static void cancel_and_merge(Dispatcher *dispatcher) {
    interrupt_set_cleaning(true);
    Error error;
    if (!call_kind(dispatcher, "cancel", dispatcher->batch, NULL, &error)) message("tare: warning: %s", error.message);
    double deadline = clock_seconds() + CANCEL_SECONDS;
    while (poll_jobs(dispatcher).finished < dispatcher->job_count)
        if (clock_seconds() >= deadline || !interrupt_sleep(SHORTEST_PAUSE)) return;
}

/* True once all the jobs are over. False if the run is stopping, or is to be left to the cluster. */
static bool poll_until_over(Dispatcher *dispatcher) {
    double start = clock_seconds();
    for (;;) {
        JobCounts counts = poll_jobs(dispatcher);
        if (counts.finished == dispatcher->job_count) return true;
        if (recorder_should_stop(dispatcher->recorder)) return false;
        if (dispatcher->recorder->config->detaches && !counts.has_doubt) return false;
        interrupt_sleep(fmin(fmax((clock_seconds() - start) / 20, SHORTEST_PAUSE), LONGEST_PAUSE));
    }
}

/* True if the batch is over. Otherwise its jobs are cancelled, or go on without this tare. */
static bool watch_batch(Dispatcher *dispatcher) {
    Recorder *recorder = dispatcher->recorder;
    double start = clock_seconds();
    bool is_over = poll_until_over(dispatcher);
    recorder_add_phase(recorder, "trials", clock_seconds() - start);
    if (is_over) {
        /* Should the scheduler have been wrong about a job, it must not run on beside the one that replaces it. */
        if (!are_all_done(dispatcher)) call_kind(dispatcher, "cancel", dispatcher->batch, NULL, &(Error){0});
        return true;
    }
    /* A hang-up, or a failure of the store, is no reason to lose what the jobs can still do. */
    bool is_cancelled = recorder_should_stop(recorder) && interrupt_signal() != SIGHUP && !recorder->has_failed;
    if (is_cancelled) cancel_and_merge(dispatcher);
    else recorder->is_detached = true;
    return false;
}

static const char *merged_mark(Arena *arena, const char *directory) { return path_join(arena, directory, "merged"); }

static void mark_merged(const Dispatcher *dispatcher) {
    if (!dispatcher->recorder->has_failed)
        file_write(merged_mark(dispatcher->scratch, dispatcher->directory), "", 0, &(Error){0});
}

static void take_batch(Dispatcher *dispatcher, const char *directory, size_t job_count) {
    Arena *arena = dispatcher->arena;
    dispatcher->directory = directory;
    dispatcher->batch = value_map(arena);
    value_put_text(dispatcher->batch, "directory", directory);
    value_put_text(dispatcher->batch, "name",
                   arena_format(arena, "tare-%s-%s", dispatcher->recorder->config->run->id, path_name(directory)));
    value_put_number(dispatcher->batch, "jobs", (double)job_count);
    dispatcher->job_count = job_count;
    dispatcher->jobs = arena_allocate(arena, job_count * sizeof *dispatcher->jobs);
    for (size_t i = 0; i < job_count; i++) dispatcher->jobs[i].offsets = value_map(arena);
}

/* A batch from before the run was resumed may still be running, and what is missing is known only after its end.
   Gives the folder for a new batch, or NULL if an earlier one is not over. */
static const char *finish_earlier_batches(Dispatcher *dispatcher) {
    const RunConfig *config = dispatcher->recorder->config;
    Arena *arena = dispatcher->arena;
    const char *parent = store_run_directory(config->store, config->run, arena);
    ptrdiff_t entry_position = dispatcher->worker->device.entry - config->plan->hardware;
    for (int number = 1;; number++) {
        const char *directory = arena_format(arena, "%s/batch-%td-%d", parent, entry_position, number);
        if (!file_is_directory(directory)) return directory;
        Batch earlier;
        if (file_size(merged_mark(arena, directory)) >= 0 || !batch_read(directory, arena, &earlier, &(Error){0}))
            continue;
        take_batch(dispatcher, directory, earlier.job_count);
        if (!watch_batch(dispatcher)) return NULL;
        mark_merged(dispatcher);
    }
}

/* An interrupt must not leave it unknown whether the jobs are there to be cancelled, so it waits until this is over. */
static bool submit_batch(Dispatcher *dispatcher, Error *error) {
    interrupt_set_cleaning(true);
    bool ok = call_kind(dispatcher, "submit", dispatcher->batch, NULL, error);
    if (!ok) call_kind(dispatcher, "cancel", dispatcher->batch, NULL, &(Error){0});
    interrupt_set_cleaning(false);
    return ok;
}

static bool run_batches(Dispatcher *dispatcher, Error *error) {
    const char *directory = finish_earlier_batches(dispatcher);
    if (!directory || recorder_should_stop(dispatcher->recorder)) return true;
    size_t job_count = batch_write(dispatcher->worker, directory, dispatcher->arena);
    if (!job_count) return true;
    take_batch(dispatcher, directory, job_count);
    if (!submit_batch(dispatcher, error)) return false;
    if (!watch_batch(dispatcher)) return true;
    fail_unfinished_jobs(dispatcher);
    mark_merged(dispatcher);
    return true;
}

void dispatch_run(Worker *worker) {
    const RunConfig *config = worker->recorder->config;
    Dispatcher dispatcher = {.worker = worker,
                             .recorder = worker->recorder,
                             .interpreter = config->lua.open(config->lua.context, config->plan->recipe.directory),
                             .arena = arena_new(),
                             .scratch = arena_new()};
    dispatcher.merger = merger_new(dispatcher.arena, worker);
    const Value *context = device_context(dispatcher.arena, config, &worker->device);
    Error error;
    if (!call_kind(&dispatcher, "prepare", worker->device.found, context, &error) || !run_batches(&dispatcher, &error))
        worker_fail_tasks(worker, &error);
    config->lua.close(dispatcher.interpreter);
    arena_free(dispatcher.scratch);
    arena_free(dispatcher.arena);
}
