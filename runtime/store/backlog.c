#include "store/backlog.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "store/internal.h"

#define LONGEST_TRIAL_SECONDS 0.02
#define LONGEST_DELAY_SECONDS 0.1
enum { MAX_BACKLOG_BYTES = 64 << 20 };

static const char *backlog_path(const Store *store, const Run *run, Arena *arena) {
    return path_join(arena, store_run_directory(store, run, arena), "backlog");
}

/* A trial with nothing but numbers has no secret to blank, and no path that moves with the workspace. */
static bool is_brief_and_plain(const Trial *trial) {
    const Sample *wall_time = trial_sample(trial, WALL_TIME);
    if (trial->status != STATUS_OK || !wall_time || wall_time->value > LONGEST_TRIAL_SECONDS) return false;
    if (trial->message || trial->log || value_count(trial->files) || value_count(trial->warnings)) return false;
    for (size_t i = 0; i < trial->sample_count; i++)
        if (trial->samples[i].origin != ORIGIN_PROCESS) return false;
    return true;
}

/* The case goes by its name, since `tare recover` gives it another row. */
static void add_line(Buffer *out, Arena *arena, const Case *subject, const Trial *trial) {
    Trial undated = *trial;
    undated.started = 0;
    Value *line = trial_to_value(arena, &undated, NULL);
    value_put_number(line, "started", (double)trial->started); /* to the microsecond */
    value_add_text_field(line, "key", case_own_key(arena, subject));
    value_add_text_field(line, "device", subject->device);
    value_add_text_field(line, "variant", subject->variant);
    json_write(out, line, 0);
    buffer_add_byte(out, '\n');
}

bool store_defer_trial(Store *store, const Run *run, const Case *subject, const Trial *trial) {
    Backlog *backlog = &store->backlog;
    if (store->is_private || store->depth || backlog->has_failed || !is_brief_and_plain(trial)) return false;
    if (!backlog->run) {
        backlog->path = backlog_path(store, run, store->arena);
        backlog->file = open(backlog->path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
        backlog->run = run;
    }
    size_t start = backlog->lines.length;
    if (!start) backlog->since = clock_seconds();
    add_line(&backlog->lines, store->scratch, subject, trial);
    arena_reset(store->scratch);
    backlog->has_failed = !write_all(backlog->file, backlog->lines.data + start, backlog->lines.length - start);
    if (backlog->has_failed) buffer_cut(&backlog->lines, start);
    return !backlog->has_failed;
}

bool store_backlog_is_due(const Store *store) {
    return store->backlog.lines.length && clock_seconds() - store->backlog.since > LONGEST_DELAY_SECONDS;
}

static bool take_line(Store *store, const Run *run, const Value *line, Arena *arena, Error *error) {
    Case subject = {.key = value_get_text(line, "key"),
                    .device = value_get_text(line, "device"),
                    .variant = value_get_text(line, "variant")};
    Trial trial = trial_from_value(arena, line);
    if (!subject.key || trial.status != STATUS_OK) return true;
    int last_attempt;
    Status last_status;
    if (!store_find_case(store, run, &subject, error) ||
        !store_last_attempt(store, &subject, trial.number, &last_attempt, &last_status, error))
        return false;
    bool is_stored =
        last_attempt > trial.attempt || (last_attempt == trial.attempt && last_status != STATUS_INTERRUPTED);
    if (!subject.row || is_stored) return true;
    /* If the run has ended without this trial, its medians must be worked out again. */
    Query stale = query_start(store, "UPDATE run SET has_points = 0 WHERE row = ? AND has_points");
    bind_integer(&stale, run->row);
    return query_run(&stale, error) && store_add_trial(store, &subject, &trial, error);
}

/* A line that is not whole was being written as tare died, so its trial had not been stored yet. */
static bool take_lines(Store *store, const Run *run, const Buffer *lines, Error *error) {
    Arena *arena = arena_new();
    bool ok = store_begin(store, error);
    const char *end = lines->data + lines->length;
    for (const char *at = lines->data, *stop; ok && (stop = memchr(at, '\n', (size_t)(end - at))); at = stop + 1) {
        ok = take_line(store, run, json_parse(arena, at, (size_t)(stop - at), &(Error){0}), arena, error);
        arena_reset(arena);
    }
    arena_free(arena);
    return store_end(store, ok, error);
}

bool store_flush_backlog(Store *store, Error *error) {
    Backlog *backlog = &store->backlog;
    if (!backlog->lines.length) return true;
    if (!take_lines(store, backlog->run, &backlog->lines, error)) return false;
    buffer_cut(&backlog->lines, 0);
    if (ftruncate(backlog->file, 0) != 0) backlog->has_failed = true;
    return true;
}

void store_close_backlog(Store *store) {
    Backlog *backlog = &store->backlog;
    if (backlog->run && backlog->file >= 0) close(backlog->file);
    if (backlog->run && !backlog->lines.length) unlink(backlog->path);
    buffer_free(&backlog->lines);
}

bool store_find_backlogs(Store *store, Arena *arena, Run **runs, size_t *count, Error *error) {
    Query query = query_start(store, "SELECT row, id FROM run WHERE status IN ('running', 'interrupted', 'error')");
    while (query_next(&query)) {
        Run run = {.row = column_integer(&query, 0)};
        run.id = column_text(&query, arena);
        if (file_size(backlog_path(store, &run, arena)) > 0) *ARENA_APPEND(arena, *runs, *count) = run;
    }
    return query_finish(&query, error);
}

bool store_take_backlog(Store *store, const Run *run, bool may_remove, Error *error) {
    Arena *arena = arena_new();
    const char *path = backlog_path(store, run, arena);
    bool is_live = store_run_is_live(store, run, arena);
    Buffer lines = {0};
    file_read_end(path, 0, MAX_BACKLOG_BYTES, &lines);
    bool ok = !lines.length || take_lines(store, run, &lines, error);
    if (ok && may_remove && !is_live && !store_run_is_live(store, run, arena)) unlink(path);
    buffer_free(&lines);
    arena_free(arena);
    return ok;
}
