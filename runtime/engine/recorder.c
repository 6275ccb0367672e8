#include "engine/recorder.h"

#include <math.h>

#include "analysis/cases.h"
#include "analysis/judged.h"
#include "analysis/result.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/secrets.h"
#include "base/text.h"
#include "store/backlog.h"
#include "store/history.h"

static void unlock(Recorder *recorder) { pthread_mutex_unlock(&recorder->lock); }

/* The lock must be held. */
static void note_failure(Recorder *recorder, const Error *error) {
    if (!recorder->has_failed) recorder->error = *error;
    recorder->error.exit_code = EXIT_SYSTEM;
    recorder->has_failed = true;
    recorder->is_stopping = true;
}

static void flush_backlog(Recorder *recorder) {
    Error error;
    if (!store_flush_backlog(recorder->config->store, &error)) note_failure(recorder, &error);
}

/* Whoever holds this lock sees every trial in the store. */
static const RunConfig *lock(Recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
    flush_backlog(recorder);
    return recorder->config;
}

void recorder_flush(Recorder *recorder) {
    lock(recorder);
    unlock(recorder);
}

void recorder_fail(Recorder *recorder, const Error *error) {
    lock(recorder);
    note_failure(recorder, error);
    unlock(recorder);
}

bool recorder_should_stop(Recorder *recorder) { return recorder->is_stopping || interrupt_signal(); }

static bool add_run_warning(const RunConfig *config, const char *warning, Error *error) {
    size_t count_before = config->run->warnings->length;
    warnings_add(config->run->warnings, warning);
    if (config->run->warnings->length > count_before) message("tare: warning: %s", warning);
    return store_update_run(config->store, config->run, error);
}

static bool add_device_facts(const RunConfig *config, const char *device, const Value *facts, Error *error) {
    const Value *known = run_device_facts(config->run, device);
    value_put(config->run->devices, device, value_overlay(config->arena, known, value_spelt(config->arena, facts)));
    return store_update_run(config->store, config->run, error);
}

static bool add_attempt(const RunConfig *config, const Change *change, Error *error) {
    if (!store_add_attempt(config->store, config->run, change->trials, change->trial_count, error))
        return error_prefix(error, "trial %d of %s is lost: ", change->trials->trial->number, change->target->id);
    const Listener *listener = &config->listener;
    for (size_t i = 0; listener->on_trial && i < change->trial_count; i++) {
        Arena *arena = arena_new();
        listener->on_trial(listener->context, trial_to_value(arena, change->trials[i].trial, NULL),
                           case_to_value(arena, change->trials[i].owner));
        arena_free(arena);
    }
    return true;
}

static bool set_status(const RunConfig *config, const Change *change, Error *error) {
    change->target->status = change->status;
    Case stored = {
        .row = change->target->row, .status = change->status, .message = change->message, .log = change->log};
    return store_update_case(config->store, &stored, error);
}

static bool set_planned(const RunConfig *config, const Change *change, Error *error) {
    change->target->planned = change->planned;
    return store_update_planned(config->store, change->target, error);
}

/* Only now can a check fail, since it may be of all the trials together. */
static bool finish_case(Recorder *recorder, const Case *finished, Error *error) {
    const RunConfig *config = recorder->config;
    const Listener *listener = &config->listener;
    if (!config->fails_fast && !listener->on_case) return true;
    CaseTree tree = {.arena = arena_new()};
    bool ok = store_read_case_tree(config->store, config->run, finished->row, READ_SERIES, &tree, error);
    if (ok) {
        case_tree_analyse(config->run, &tree);
        if (config->fails_fast && case_tree_run_status(&tree) != STATUS_OK) recorder->is_stopping = true;
        for (size_t i = 0; listener->on_case && i < tree.count; i++)
            listener->on_case(listener->context, case_to_value(tree.arena, &tree.cases[i]));
    }
    arena_free(tree.arena);
    return ok;
}

static bool store_change(Recorder *recorder, const Change *change, Error *error) {
    const RunConfig *config = recorder->config;
    switch (change->kind) {
    case CHANGE_RUN_WARNING: return add_run_warning(config, change->message, error);
    case CHANGE_DEVICE_FACTS: return add_device_facts(config, change->device, change->facts, error);
    case CHANGE_ATTEMPT: return add_attempt(config, change, error);
    case CHANGE_CASE_STATUS: return set_status(config, change, error);
    case CHANGE_CASE_WARNING: return store_warn_case(config->store, change->target, change->message, error);
    case CHANGE_PLANNED: return set_planned(config, change, error);
    case CHANGE_PROFILE: return store_set_profile(config->store, change->target, change->profile, error);
    case CHANGE_CASE_FINISHED: return finish_case(recorder, change->target, error);
    }
    return true;
}

void recorder_apply(Recorder *recorder, Change change) {
    const Journal *journal = &recorder->journal;
    Error error;
    /* Reports quote the ends of logs, and a later one may not know the secrets. */
    secrets_blank_file(change.kind == CHANGE_ATTEMPT ? change.trials->trial->log : change.log);
    pthread_mutex_lock(&recorder->lock);
    if (change.kind != CHANGE_ATTEMPT) flush_backlog(recorder);
    if (journal->append && !journal->append(journal->context, &change, &error)) note_failure(recorder, &error);
    if (!store_change(recorder, &change, &error)) note_failure(recorder, &error);
    if (store_backlog_is_due(recorder->config->store)) flush_backlog(recorder);
    unlock(recorder);
}

void recorder_warn(Recorder *recorder, const char *warning) {
    recorder_apply(recorder, (Change){.kind = CHANGE_RUN_WARNING, .message = warning});
}

void recorder_set_status(Recorder *recorder, Case *target, Status status, const char *message, const char *log) {
    recorder_apply(
        recorder,
        (Change){.kind = CHANGE_CASE_STATUS, .target = target, .status = status, .message = message, .log = log});
}

void recorder_add_phase(Recorder *recorder, const char *phase, double seconds) {
    const RunConfig *config = lock(recorder);
    run_add_phase(config->run, phase, seconds);
    unlock(recorder);
}

void recorder_begin_batch(Recorder *recorder) {
    const RunConfig *config = lock(recorder);
    Error error;
    if (recorder->device_count == 1 && !store_begin(config->store, &error)) note_failure(recorder, &error);
    unlock(recorder);
}

void recorder_end_batch(Recorder *recorder) {
    const RunConfig *config = lock(recorder);
    Error error;
    if (recorder->device_count == 1 && !store_end(config->store, true, &error)) note_failure(recorder, &error);
    unlock(recorder);
}

LastAttempt recorder_last_attempt(Recorder *recorder, const Case *target, int number) {
    const RunConfig *config = lock(recorder);
    LastAttempt last = {0};
    Error error;
    if (!store_last_attempt(config->store, target, number, &last.attempt, &last.status, &error))
        note_failure(recorder, &error);
    unlock(recorder);
    return last;
}

void recorder_add_case(Recorder *recorder, Case *added) {
    const RunConfig *config = lock(recorder);
    Error error;
    bool ok = store_find_case(config->store, config->run, added, &error);
    if (ok && !added->row) ok = store_add_case(config->store, config->run, added, &error);
    if (!ok) note_failure(recorder, &error);
    unlock(recorder);
}

bool recorder_analyse_case(Recorder *recorder, const Case *target, CaseTree *tree) {
    if (!recorder_read_case(recorder, target, READ_TRIALS, tree)) return false;
    const RunConfig *config = lock(recorder);
    case_tree_analyse(config->run, tree);
    unlock(recorder);
    return true;
}

bool recorder_read_case(Recorder *recorder, const Case *target, ReadDepth depth, CaseTree *tree) {
    const RunConfig *config = lock(recorder);
    Error error;
    bool ok = store_read_case_tree(config->store, config->run, target->row, depth, tree, &error);
    if (!ok) note_failure(recorder, &error);
    unlock(recorder);
    return ok;
}

static void note_wall_time(void *seconds, Point point) {
    if (metric_answers_to(point.metric, WALL_TIME) && text_equal(point.unit, "s")) *(double *)seconds = point.value;
}

double recorder_last_wall_time(Recorder *recorder, const Case *target) {
    const RunConfig *config = lock(recorder);
    Arena *arena = arena_new();
    double seconds = NAN;
    Error error;
    if (!store_each_point(config->store, case_own_key(arena, target), note_wall_time, &seconds, &error))
        note_failure(recorder, &error);
    arena_free(arena);
    unlock(recorder);
    return seconds;
}

const char *recorder_keep_text(Recorder *recorder, const char *text) {
    const RunConfig *config = lock(recorder);
    const char *copy = arena_text(config->arena, text);
    unlock(recorder);
    return copy;
}

bool recorder_is_precise(Recorder *recorder, const Case *target, double precision) {
    CaseTree tree = {.arena = arena_new()};
    bool is_precise = recorder_analyse_case(recorder, target, &tree) && case_tree_is_precise(&tree, precision);
    arena_free(tree.arena);
    return is_precise;
}

/* False if the store has failed. */
static bool compare_rows(Recorder *recorder, const int64_t *rows, size_t count, Arena *arena, Result *result) {
    const RunConfig *config = lock(recorder);
    ResultOptions options = {.purpose = RESULT_OF_REPORT, .ignores_baseline = true, .rows = rows, .row_count = count};
    Error error;
    bool ok = result_build(config->store, config->run, &options, arena, result, &error);
    if (!ok) note_failure(recorder, &error);
    unlock(recorder);
    return ok;
}

bool recorder_has_verdicts(Recorder *recorder, const int64_t *rows, size_t count) {
    Arena *arena = arena_new();
    Result result;
    bool has_verdicts = compare_rows(recorder, rows, count, arena, &result) && !findings_await_pairs(&result.findings);
    arena_free(arena);
    return has_verdicts;
}

Names recorder_changed_sides(Recorder *recorder, const int64_t *rows, size_t count, Arena *arena) {
    Names sides = names_new(arena);
    Result result;
    if (!compare_rows(recorder, rows, count, arena, &result)) return sides;
    for (size_t i = 0; i < result.findings.count; i++) {
        const Comparison *comparison = &result.findings.comparisons[i];
        if (!comparison_wants_causes(comparison)) continue;
        names_add(sides, comparison->control);
        names_add(sides, comparison->treatment);
    }
    return sides;
}
