#include "engine/dispatch.h"

#include <math.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "engine/batch.h"
#include "engine/merge.h"

#define SHORTEST_PAUSE 0.3
#define LONGEST_PAUSE 30.0
#define CANCEL_SECONDS 10.0
/* A job that has ended may be about to be requeued, and its last lines may be slow to show on a network's disk. */
enum { POLLS_TO_BE_SURE = 3 };

typedef struct {
    Value *offsets; /* how much of each journal is merged */
    bool is_done;   /* by its own word, which is the only one that counts as success */
    int polls_over;
    const char *ending; /* by the scheduler's word */
} Share;

typedef struct {
    Worker *worker;
    Shared *shared;
    Session *session;
    Arena *arena, *scratch; /* the second is of one poll */
    Merger merger;
    Value *batch; /* as the kind gets it: `directory`, `name` and `jobs` */
    Share *shares;
    size_t count;
    const char *shown;
    bool has_doubt; /* whether some job is over */
} Dispatcher;

static const Value *ask_kind(Dispatcher *dispatcher, const char *action, const Value *first, const Value *second,
                             Error *error) {
    return dispatcher->shared->job->lua.act(dispatcher->session, action, (const Value *[]){first, second, NULL},
                                            dispatcher->scratch, error);
}

static const char *folder_of(const Dispatcher *dispatcher, size_t job) {
    return arena_format(dispatcher->scratch, "%s/%zu", value_get_text(dispatcher->batch, "directory"), job);
}

static void merge_share(Dispatcher *dispatcher, size_t job) {
    Share *share = &dispatcher->shares[job];
    const char *folder = folder_of(dispatcher, job);
    const Value *names = share->is_done ? NULL : directory_list(dispatcher->scratch, folder);
    for (size_t i = 0; i < value_count(names); i++) {
        const char *name = value_at(names, i)->text, *path = path_join(dispatcher->scratch, folder, name);
        int64_t before = (int64_t)value_get_number(share->offsets, name, 0), offset = before;
        if (text_starts(name, "journal-")) share->is_done |= merge_journal(&dispatcher->merger, path, &offset);
        if (offset > before) value_put_number(share->offsets, name, (double)offset);
    }
}

static void show_jobs(Dispatcher *dispatcher, const size_t counts[3], const char *reason) {
    const char *text =
        arena_format(dispatcher->scratch, "%zu job(s) queued%s, %zu running, %zu finished", counts[0],
                     reason ? arena_format(dispatcher->scratch, " (%s)", reason) : "", counts[1], counts[2]);
    bool is_new = !text_equal(text, dispatcher->shown);
    /* The progress is drawn again after this thread has ended. */
    if (is_new) dispatcher->shown = shared_keep_text(dispatcher->shared, text);
    shared_show(dispatcher->shared,
                (Progress){.subject = dispatcher->worker->device.name, .stage = dispatcher->shown, .is_new = is_new},
                0);
}

/* Asks the scheduler, and then merges, so that a job which has ended has nothing more to say. True if all are over. */
static bool look(Dispatcher *dispatcher) {
    arena_reset(dispatcher->scratch);
    Error error;
    const Value *states = ask_kind(dispatcher, "poll", dispatcher->batch, NULL, &error);
    if (!states && !interrupt_signal()) message("tare: warning: %s; asking again", error.message);
    size_t counts[3] = {0};
    const char *reason = NULL;
    dispatcher->has_doubt = false;
    shared_begin_batch(dispatcher->shared);
    for (size_t job = 0; job < dispatcher->count; job++) {
        Share *share = &dispatcher->shares[job];
        const Value *state = value_at(states, job);
        const char *ending = value_get_text(state, "ending"), *waiting = value_get_text(state, "waiting");
        merge_share(dispatcher, job);
        if (state) share->polls_over = ending ? share->polls_over + 1 : 0;
        if (ending && share->polls_over == 1) share->ending = arena_text(dispatcher->arena, ending);
        dispatcher->has_doubt |= !share->is_done && (ending ? share->polls_over < POLLS_TO_BE_SURE
                                                            : value_get_flag(state, "is_unsure", false));
        if (!share->is_done && waiting && !reason) reason = waiting;
        counts[share->is_done || share->polls_over >= POLLS_TO_BE_SURE ? 2 : waiting ? 0 : 1]++;
    }
    shared_end_batch(dispatcher->shared);
    show_jobs(dispatcher, counts, reason);
    return counts[2] == dispatcher->count;
}

static void fail_unfinished(Dispatcher *dispatcher, size_t job, const bool *is_missing) {
    const char *folder = folder_of(dispatcher, job), *ending = dispatcher->shares[job].ending;
    const char *log = arena_format(dispatcher->scratch, "%s.log", folder);
    bool has_left_cases = false;
    const Value *cases = batch_read_json(folder, "cases.json", dispatcher->scratch, &(Error){0});
    for (size_t i = 0; i < value_count(cases); i++) {
        const Value *position = value_get(dispatcher->merger.positions, value_at(cases, i)->text);
        if (!position || !is_missing[(size_t)position->number]) continue;
        has_left_cases = true;
        shared_set_status(dispatcher->shared, &dispatcher->worker->tasks[(size_t)position->number].subject,
                          STATUS_ERROR, ending, file_size(log) > 0 ? log : NULL);
    }
    dispatcher->shared->has_lost_device = true;
    if (has_left_cases) message("tare: error: %s; `tare run --resume` submits what it left", ending);
    else shared_warn(dispatcher->shared, arena_format(dispatcher->scratch, "%s after its last trial", ending));
}

static void give_up_unfinished(Dispatcher *dispatcher, bool will_submit_again) {
    size_t job = 0;
    while (job < dispatcher->count && dispatcher->shares[job].is_done) job++;
    if (job == dispatcher->count) return;
    /* Should the scheduler have been wrong about a job, it must not run on beside the one that replaces it. */
    ask_kind(dispatcher, "cancel", dispatcher->batch, NULL, &(Error){0});
    if (will_submit_again) return;
    const bool *is_missing = batch_find_missing(dispatcher->worker, dispatcher->arena);
    for (; job < dispatcher->count; job++)
        if (!dispatcher->shares[job].is_done) fail_unfinished(dispatcher, job, is_missing);
}

static void cancel(Dispatcher *dispatcher) {
    interrupt_set_cleaning(true);
    Error error;
    if (!ask_kind(dispatcher, "cancel", dispatcher->batch, NULL, &error)) message("tare: warning: %s", error.message);
    double deadline = clock_seconds() + CANCEL_SECONDS;
    while (!look(dispatcher) && clock_seconds() < deadline && interrupt_sleep(SHORTEST_PAUSE)) continue;
}

/* True if the batch is over; otherwise the run is stopping, or is left to the cluster. */
static bool watch(Dispatcher *dispatcher, bool will_submit_again) {
    Shared *shared = dispatcher->shared;
    double start = clock_seconds();
    bool is_over;
    while (!(is_over = look(dispatcher)) && !shared_should_stop(shared) &&
           (!shared->job->detaches || dispatcher->has_doubt))
        interrupt_sleep(fmin(fmax((clock_seconds() - start) / 20, SHORTEST_PAUSE), LONGEST_PAUSE));
    shared_add_phase(shared, "trials", clock_seconds() - start);
    if (!is_over && shared_should_stop(shared) && interrupt_signal() != SIGHUP && !shared->has_failed)
        cancel(dispatcher);
    else if (!is_over) shared->is_detached = true;
    if (!is_over) return false;
    give_up_unfinished(dispatcher, will_submit_again);
    const char *mark = path_join(dispatcher->scratch, value_get_text(dispatcher->batch, "directory"), "merged");
    if (!shared->has_failed) file_write(mark, "", 0, &(Error){0});
    return true;
}

static void open_batch(Dispatcher *dispatcher, const char *directory, size_t count) {
    Arena *arena = dispatcher->arena;
    dispatcher->batch = value_map(arena);
    value_put_text(dispatcher->batch, "directory", directory);
    value_put_text(dispatcher->batch, "name",
                   arena_format(arena, "tare-%s-%s", dispatcher->shared->job->run->id, path_name(directory)));
    value_put_number(dispatcher->batch, "jobs", (double)count);
    dispatcher->count = count;
    dispatcher->shares = arena_allocate(arena, count * sizeof *dispatcher->shares);
    for (size_t job = 0; job < count; job++) dispatcher->shares[job].offsets = value_map(arena);
}

/* A batch of an earlier session may still be running, and is seen to its end before what is missing is known. */
static bool run_batches(Dispatcher *dispatcher, size_t most_jobs, Error *error) {
    const Job *job = dispatcher->shared->job;
    Arena *arena = dispatcher->arena;
    const char *parent = store_run_directory(job->store, job->run, arena), *directory;
    for (int number = 1;; number++) {
        directory = arena_format(arena, "%s/batch-%zu-%d", parent,
                                 (size_t)(dispatcher->worker->device.entry - job->plan->hardware), number);
        if (!file_is_directory(directory)) break;
        bool is_open = file_size(path_join(arena, directory, "merged")) < 0;
        const Value *earlier = is_open ? batch_read_json(directory, "batch.json", arena, &(Error){0}) : NULL;
        if (earlier) open_batch(dispatcher, directory, (size_t)value_get_number(earlier, "jobs", 0));
        if (earlier && !watch(dispatcher, true)) return true;
    }
    size_t count =
        shared_should_stop(dispatcher->shared) ? 0 : batch_write(dispatcher->worker, directory, most_jobs, arena);
    if (!count) return true;
    open_batch(dispatcher, directory, count);
    /* An interrupt must not leave it unknown whether the jobs are there to be cancelled. */
    interrupt_set_cleaning(true);
    bool ok = ask_kind(dispatcher, "submit", dispatcher->batch, NULL, error);
    if (!ok) ask_kind(dispatcher, "cancel", dispatcher->batch, NULL, &(Error){0});
    interrupt_set_cleaning(false);
    if (ok) watch(dispatcher, false);
    return ok;
}

void *dispatch_run(void *thing) {
    Worker *worker = thing;
    const Job *job = worker->shared->job;
    Dispatcher dispatcher = {worker, worker->shared, job->lua.open(job->lua.context, job->plan->recipe.directory),
                             arena_new(), arena_new()};
    dispatcher.merger = merger_new(dispatcher.arena, worker);
    Error error;
    if (!ask_kind(&dispatcher, "prepare", worker->device.found, device_context(dispatcher.arena, job, &worker->device),
                  &error) ||
        !run_batches(&dispatcher, (size_t)value_get_number(worker->device.found, "jobs", 1), &error))
        worker_fail_tasks(worker, &error);
    job->lua.close(dispatcher.session);
    arena_free(dispatcher.scratch);
    arena_free(dispatcher.arena);
    return NULL;
}
