#include "engine/shared.h"

#include <math.h>

#include "analysis/compare.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "engine/journal.h"
#include "store/history.h"

static const Job *lock(Shared *shared) {
    pthread_mutex_lock(&shared->lock);
    return shared->job;
}

/* Releases the lock, and notes the error of a step that was not `ok`. */
static void unlock(Shared *shared, bool ok, const Error *error) {
    if (!ok) {
        if (!shared->has_failed) shared->error = *error;
        shared->error.exit_code = EXIT_SYSTEM;
        shared->has_failed = true;
        shared->is_stopping = true;
    }
    pthread_mutex_unlock(&shared->lock);
}

/* In a cluster's job, tells the submitter of a change, and frees the event. Call it under the lock. */
static void tell(Shared *shared, Value *event) {
    Error error;
    if (shared->journal && !journal_append(shared->journal, event, &error) && !shared->has_failed) {
        shared->error = error;
        shared->has_failed = shared->is_stopping = true;
    }
    arena_free(event->arena);
}

static Value *event_with(const Case *subject, const char *key, const char *text) {
    Value *event = journal_event(arena_new(), subject);
    value_put_text(event, key, text);
    return event;
}

bool shared_should_stop(Shared *shared) { return shared->is_stopping || interrupt_signal(); }

void shared_fail(Shared *shared, const Error *error) {
    lock(shared);
    unlock(shared, false, error);
}

void shared_warn(Shared *shared, const char *warning) {
    const Job *job = lock(shared);
    size_t before = job->run->warnings->length;
    tell(shared, event_with(NULL, "warning", warning));
    warnings_add(job->run->warnings, warning);
    if (job->run->warnings->length > before) message("tare: warning: %s", warning);
    Error error;
    unlock(shared, store_update_run(job->store, job->run, &error), &error);
}

void shared_add_phase(Shared *shared, const char *phase, double seconds) {
    run_add_phase(lock(shared)->run, phase, seconds);
    unlock(shared, true, NULL);
}

void shared_add_facts(Shared *shared, const char *device, const Value *facts) {
    const Job *job = lock(shared);
    Value *event = journal_event(arena_new(), NULL);
    value_put(event, "facts", facts);
    tell(shared, event);
    value_put(job->run->devices, device,
              value_overlay(job->arena, value_get(job->run->devices, device), value_spelt(job->arena, facts)));
    Error error;
    unlock(shared, store_update_run(job->store, job->run, &error), &error);
}

void shared_show(Shared *shared, Progress progress, double own_seconds) {
    const Job *job = lock(shared);
    progress.done = shared->progress.done;
    progress.total = shared->progress.total;
    double left = (double)(progress.total - progress.done),
           own_left = own_seconds ? progress.count - progress.number + 1 : 0;
    double usual = shared->timed_count ? shared->busy_seconds / (double)shared->timed_count : NAN;
    progress.seconds_left = (own_left * own_seconds + (left - own_left) * usual) / (double)shared->device_count;
    if (shared->device_count == 1) progress.device = NULL;
    job->audience.progress(&progress);
    progress.is_new = false;
    shared->progress = progress;
    shared->progress_time = clock_seconds();
    unlock(shared, true, NULL);
}

void shared_show_again(Shared *shared) {
    const Job *job = lock(shared);
    Progress progress = shared->progress;
    progress.seconds_left -= clock_seconds() - shared->progress_time;
    if (progress.subject) job->audience.progress(&progress);
    unlock(shared, true, NULL);
}

void shared_count(Shared *shared, int64_t count, double seconds) {
    lock(shared);
    shared->progress.done += count;
    shared->timed_count += seconds ? count : 0;
    shared->busy_seconds += seconds;
    unlock(shared, true, NULL);
}

void shared_store_attempt(Shared *shared, const Entry *entries, size_t count) {
    const Job *job = lock(shared);
    if (shared->journal) tell(shared, journal_attempt(arena_new(), entries, count));
    Error error;
    bool ok = store_begin(job->store, &error);
    for (size_t i = 0; ok && i < count; i++)
        ok = (!i || store_add_case(job->store, job->run, entries[i].subject, &error)) &&
             store_add_trial(job->store, entries[i].subject, entries[i].trial, &error);
    ok = store_end(job->store, ok, &error);
    if (!ok) error_prefix(&error, "trial %d of %s is lost: ", entries->trial->number, entries->subject->id);
    ok = store_is_present(job->store, &error) && ok;
    for (size_t i = 0; ok && job->audience.on_trial && i < count; i++) {
        Arena *arena = arena_new();
        job->audience.on_trial(job->audience.context, trial_to_value(arena, entries[i].trial),
                               case_to_value(arena, entries[i].subject));
        arena_free(arena);
    }
    unlock(shared, ok, &error);
}

void shared_set_status(Shared *shared, Case *subject, Status status, const char *message, const char *log) {
    const Job *job = lock(shared);
    subject->status = status;
    Value *event = event_with(subject, "status", status_name(status));
    value_put_text(event, "message", message);
    value_put_text(event, "log", log);
    tell(shared, event);
    Error error;
    unlock(shared,
           store_update_case(job->store, &(Case){.row = subject->row, .status = status, .message = message, .log = log},
                             &error),
           &error);
}

void shared_warn_case(Shared *shared, const Case *subject, const char *warning) {
    Error error;
    bool ok = store_warn_case(lock(shared)->store, subject, warning, &error);
    tell(shared, event_with(subject, "warning", warning));
    unlock(shared, ok, &error);
}

void shared_last_attempt(Shared *shared, const Case *subject, int number, int *attempt, Status *status) {
    *attempt = 0;
    *status = STATUS_NONE;
    if (!shared->is_resumed) return;
    Error error;
    bool ok = store_last_attempt(lock(shared)->store, subject, number, attempt, status, &error);
    unlock(shared, ok, &error);
}

bool shared_has_attempt(Shared *shared, const Case *subject, const Trial *trial) {
    int attempt;
    Status status;
    Error error;
    bool ok = store_last_attempt(lock(shared)->store, subject, trial->number, &attempt, &status, &error);
    unlock(shared, ok, &error);
    return attempt > trial->attempt || (attempt == trial->attempt && status != STATUS_INTERRUPTED);
}

void shared_visit(Shared *shared, const Case *subject, FamilyVisitor *visit, void *context) {
    const Job *job = lock(shared);
    Error error;
    unlock(shared, store_each_family(job->store, job->run, subject->row, READ_TRIALS, visit, context, &error), &error);
}

static void note_time(void *seconds, Point point) {
    if (text_equal(point.metric, "wall_time") && text_equal(point.unit, "s")) *(double *)seconds = point.value;
}

double shared_last_time(Shared *shared, const Case *subject) {
    Arena *arena = arena_new();
    double seconds = NAN;
    Error error;
    bool ok = store_each_point(lock(shared)->store, case_key(arena, subject), note_time, &seconds, &error);
    unlock(shared, ok, &error);
    arena_free(arena);
    return seconds;
}

const char *shared_keep_text(Shared *shared, const char *text) {
    const char *copy = arena_text(lock(shared)->arena, text);
    unlock(shared, true, NULL);
    return copy;
}

void shared_begin_batch(Shared *shared) {
    Error error;
    Store *store = lock(shared)->store;
    unlock(shared, shared->device_count > 1 || store_begin(store, &error), &error);
}

void shared_end_batch(Shared *shared) {
    Error error;
    Store *store = lock(shared)->store;
    unlock(shared, shared->device_count > 1 || store_end(store, true, &error), &error);
}

void shared_expect(Shared *shared, int64_t count) {
    lock(shared);
    shared->progress.total += count;
    unlock(shared, true, NULL);
}

void shared_set_planned(Shared *shared, Case *subject, int planned) {
    Error error;
    subject->planned = planned;
    bool ok = store_update_planned(lock(shared)->store, subject, &error);
    Value *event = journal_event(arena_new(), subject);
    value_put_number(event, "planned", planned);
    tell(shared, event);
    unlock(shared, ok, &error);
}

typedef struct {
    const Run *run;
    Comparer comparer;
    double precision; /* NaN where verdicts decide */
    bool is_open;
} Look;

static bool look_at_family(void *context, Family *family, Error *error) {
    (void)error;
    Look *look = context;
    Value *comparisons = value_list(family->arena);
    family_analyse(look->run, family);
    comparer_add(&look->comparer, family, comparisons);
    look->is_open |= isnan(look->precision) ? comparisons_have(comparisons, VERDICT_INCONCLUSIVE)
                                            : !family_is_precise(family, look->precision);
    return true;
}

bool shared_is_settled(Shared *shared, const Case *const *sides, size_t count, double precision) {
    const Job *job = lock(shared);
    Look look = {.run = job->run, .precision = count > 1 ? NAN : precision};
    Error error;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = store_each_family(job->store, job->run, sides[i]->row, READ_TRIALS, look_at_family, &look, &error);
    comparer_free(&look.comparer);
    unlock(shared, ok, &error);
    return ok && !look.is_open;
}

static bool announce_family(void *context, Family *family, Error *error) {
    (void)error;
    Shared *shared = context;
    const Job *job = shared->job;
    Tally tally = {0};
    family_analyse(job->run, family);
    tally_add(&tally, family);
    if (job->fails_fast && tally_status(&tally) != STATUS_OK) shared->is_stopping = true;
    for (size_t i = 0; job->audience.on_case && i < family->count; i++)
        job->audience.on_case(job->audience.context, case_to_value(family->arena, &family->cases[i]));
    return true;
}

void shared_finish_case(Shared *shared, const Case *subject) {
    const Job *job = lock(shared);
    Error error;
    if (shared->journal) tell(shared, event_with(subject, "finished", "yes"));
    bool is_wanted = job->fails_fast || job->audience.on_case;
    unlock(shared,
           !is_wanted ||
               store_each_family(job->store, job->run, subject->row, READ_SERIES, announce_family, shared, &error),
           &error);
}
