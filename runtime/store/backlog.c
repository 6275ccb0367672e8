#include "store/backlog.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "store/attempt_record.h"
#include "store/internal.h"

#define BRIEF_SECONDS 0.02
#define BATCH_SECONDS 0.1
enum { MANY_CHILDREN = 20, BATCH_BYTES = 4 << 20, MAX_BACKLOG_BYTES = 256 << 20 };

static const char *backlog_path(const Store *store, const Run *run, Arena *arena) {
    return path_join(arena, store_run_directory(store, run, arena), "backlog");
}

static bool is_for_backlog(const Store *store, const CaseTrial *trials, size_t count) {
    if (store->purpose == STORE_PRIVATE || store->depth || store->backlog.has_failed) return false;
    const Sample *wall_time = trial_sample(trials->trial, WALL_TIME);
    bool is_brief = wall_time && wall_time->value < BRIEF_SECONDS;
    bool is_worth_it = count == 1 ? is_brief : count > MANY_CHILDREN;
    return is_worth_it && attempt_is_plain(trials, count);
}

static bool find_first_case(Store *store, const Run *run, int64_t *row, Error *error) {
    Query query = query_start(store, "SELECT min(row) FROM \"case\" WHERE run = ?");
    bind_integer(&query, run->row);
    *row = query_next(&query) ? column_integer(&query, 0) : 0;
    return query_finish(&query, error);
}

/* False if the record could not be written. No other is then, since a part of this one may have been. */
static bool append(Store *store, const Run *run, const CaseTrial *trials, size_t count) {
    Backlog *backlog = &store->backlog;
    if (!backlog->run) {
        if (!find_first_case(store, run, &backlog->first_case, &(Error){0})) return false;
        backlog->path = backlog_path(store, run, store->arena);
        backlog->file = open(backlog->path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
        backlog->run = run;
    }
    size_t start = backlog->records.length;
    if (!start) backlog->since = clock_seconds();
    backlog->has_children = count > 1;
    attempt_record_write(&backlog->records, trials, count, backlog->first_case,
                         store_relative_path(store, trials->trial->log));
    backlog->has_failed = !write_all(backlog->file, backlog->records.data + start, backlog->records.length - start);
    if (backlog->has_failed) buffer_cut(&backlog->records, start);
    return !backlog->has_failed;
}

/* With children, a batch saves the more the larger it is, so only its size counts. */
bool store_backlog_is_due(const Store *store) {
    const Backlog *backlog = &store->backlog;
    if (backlog->records.length > BATCH_BYTES) return true;
    return backlog->records.length && !backlog->has_children && clock_seconds() - backlog->since > BATCH_SECONDS;
}

static bool add_children(Store *store, const Run *run, const CaseTrial *trials, size_t count, Error *error) {
    for (size_t i = 1; i < count; i++)
        if (!store_add_case(store, run, trials[i].owner, error)) return false;
    return true;
}

static int by_row(const void *left, const void *right) {
    int64_t first = *(const int64_t *)left, second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

/* Two children that a benchmark spells differently may be one case in the store, which then refuses the attempt.
   That must show at once, since a backlog with such a record could never be taken in. */
static bool has_repeated_case(const CaseTrial *trials, size_t count) {
    int64_t *rows = allocate(count * sizeof *rows);
    for (size_t i = 0; i < count; i++) rows[i] = trials[i].owner->row;
    qsort(rows, count, sizeof *rows, by_row);
    bool is_repeated = false;
    for (size_t i = 1; i < count; i++)
        if (rows[i] == rows[i - 1]) is_repeated = true;
    free(rows);
    return is_repeated;
}

bool store_add_attempt(Store *store, const Run *run, const CaseTrial *trials, size_t count, Error *error) {
    bool may_defer = is_for_backlog(store, trials, count);
    if (may_defer && count == 1 && append(store, run, trials, count)) return true;
    bool ok = store_begin(store, error);
    int changes_before = sqlite3_total_changes(store->database);
    ok = ok && add_children(store, run, trials, count, error);
    /* A new child must not be stored without its first trial. */
    bool has_new_child = sqlite3_total_changes(store->database) != changes_before;
    may_defer = may_defer && count > 1 && !has_new_child && !has_repeated_case(trials, count);
    bool is_deferred = ok && may_defer && append(store, run, trials, count);
    for (size_t i = 0; ok && !is_deferred && i < count; i++)
        ok = store_add_trial(store, trials[i].owner, trials[i].trial, error);
    ok = store_end(store, ok, error);
    return store_is_present(store, error) && ok;
}

/* Sets the case's planned trials, or else clears its row if the run has no such case. */
static bool find_case(Store *store, const Run *run, Case *subject, Error *error) {
    Query query = query_start(store, "SELECT planned FROM \"case\" WHERE row = ? AND run = ?");
    bind_integer(&query, subject->row);
    bind_integer(&query, run->row);
    if (query_next(&query)) subject->planned = (int)column_integer(&query, 0);
    else subject->row = 0;
    return query_finish(&query, error);
}

static bool take_attempt(Store *store, const Run *run, const CaseTrial *trials, size_t count, Error *error) {
    int attempt;
    Status status;
    if (!store_last_attempt(store, trials->owner, trials->trial->number, &attempt, &status, error)) return false;
    if (trial_is_stored(trials->trial, attempt, status)) return true;
    for (size_t i = 0; i < count; i++) {
        if (!find_case(store, run, trials[i].owner, error)) return false;
        if (trials[i].owner->row && !store_add_trial(store, trials[i].owner, trials[i].trial, error)) return false;
    }
    return true;
}

/* A record that is not whole was being written as tare died, so its attempt had not been stored yet. */
static bool take_records(Store *store, const Run *run, const Buffer *records, Error *error) {
    Arena *arena = arena_new();
    int64_t first_case = 0;
    bool ok = store_begin(store, error) && find_first_case(store, run, &first_case, error);
    CaseTrial *trials = NULL;
    for (size_t offset = 0, count; ok && (count = attempt_record_read(records, &offset, first_case, arena, &trials));) {
        ok = take_attempt(store, run, trials, count, error);
        arena_reset(arena);
    }
    arena_free(arena);
    /* If the run has ended without these trials, its medians must be worked out again. */
    Query stale = query_start(store, "UPDATE run SET has_points = 0 WHERE row = ? AND has_points");
    bind_integer(&stale, run->row);
    return store_end(store, ok && query_run(&stale, error), error);
}

bool store_flush_backlog(Store *store, Error *error) {
    Backlog *backlog = &store->backlog;
    if (!backlog->records.length) return true;
    if (!take_records(store, backlog->run, &backlog->records, error))
        return error_hint(error, "the last trials wait in %s, and the next command stores them", backlog->path);
    buffer_cut(&backlog->records, 0);
    if (ftruncate(backlog->file, 0) != 0) backlog->has_failed = true;
    return store_is_present(store, error);
}

void store_close_backlog(Store *store) {
    Backlog *backlog = &store->backlog;
    if (backlog->run && backlog->file >= 0) close(backlog->file);
    if (backlog->run && !backlog->records.length) unlink(backlog->path);
    buffer_free(&backlog->records);
}

bool store_has_backlog(const Store *store, const Run *run, Arena *arena) {
    return file_size(backlog_path(store, run, arena)) > 0;
}

bool store_find_backlogs(Store *store, Arena *arena, Run **runs, size_t *count, Error *error) {
    Query query = query_start(store, "SELECT row, id FROM run WHERE status IN ('running', 'interrupted', 'error')");
    while (query_next(&query)) {
        Run run = {.row = column_integer(&query, 0)};
        run.id = column_text(&query, arena);
        if (store_has_backlog(store, &run, arena)) *ARENA_APPEND(arena, *runs, *count) = run;
    }
    return query_finish(&query, error);
}

bool store_take_backlog(Store *store, const Run *run, bool may_remove, Error *error) {
    Arena *arena = arena_new();
    const char *path = backlog_path(store, run, arena);
    bool is_live = store_run_is_live(store, run, arena);
    Buffer records = {0};
    file_read_end(path, 0, MAX_BACKLOG_BYTES, &records);
    bool ok = !records.length || take_records(store, run, &records, error);
    if (ok && may_remove && !is_live && !store_run_is_live(store, run, arena)) unlink(path);
    buffer_free(&records);
    arena_free(arena);
    return ok;
}
