#include "base/file.h"
#include "store/internal.h"
#include "store/series.h"

#define CASE_COLUMNS \
    "row, id, class, method, device, variant, params, rules, planned, status, message, log, warnings, extra"

static const char *column_path(Query *query, Arena *arena) {
    const char *path = column_text(query, arena);
    return path ? path_join(arena, query->store->workspace, path) : NULL;
}

static bool read_series(Store *store, int64_t row, Arena *arena, const double **numbers, size_t *count, Error *error) {
    if (!row) return true;
    Query query = query_start(store, "SELECT decimals, numbers FROM series WHERE row = ?");
    bind_integer(&query, row);
    if (query_next(&query)) {
        const void *packed = sqlite3_column_blob(query.statement, 1);
        *numbers = series_unpack(arena, (int)column_integer(&query, 0), packed,
                                 (size_t)sqlite3_column_bytes(query.statement, 1), count);
    }
    return query_finish(&query, error);
}

static bool read_samples(Store *store, Case *subject, ReadDepth depth, Arena *arena, Error *error) {
    Query query =
        query_start(store, "SELECT number, attempt, metric, unit, better, value, text, summary, basis, min, max,"
                           " series, steps FROM sample WHERE \"case\" = ? ORDER BY number, attempt, position");
    bind_integer(&query, subject->row);
    bool ok = true;
    for (size_t next = 0; ok && query_next(&query);) {
        int64_t number = column_integer(&query, 0), attempt = column_integer(&query, 0);
        while (next < subject->trial_count &&
               (subject->trials[next].number != number || subject->trials[next].attempt != attempt))
            next++;
        if (next == subject->trial_count) break;
        Trial *trial = &subject->trials[next];
        Sample *sample = ARENA_APPEND(arena, trial->samples, trial->sample_count);
        sample->metric = column_text(&query, arena);
        sample->unit = column_text(&query, arena);
        sample->better = column_text(&query, arena);
        sample->value = column_number(&query);
        sample->text = column_text(&query, arena);
        sample->summary = column_json(&query, arena, VALUE_MAP);
        if (!sample->summary->length) sample->summary = NULL;
        sample->basis = column_text(&query, arena);
        sample->min = column_number(&query);
        sample->max = column_number(&query);
        ok = depth < READ_SERIES ||
             (read_series(store, column_integer(&query, 0), arena, &sample->series, &sample->series_count, error) &&
              read_series(store, column_integer(&query, 0), arena, &sample->steps, &sample->series_count, error));
    }
    return query_finish(&query, error) && ok;
}

static bool read_trials(Store *store, Case *subject, Arena *arena, Error *error) {
    Query query =
        query_start(store, "SELECT number, attempt, started, status, exit_code, signal, message, log, files, warnings"
                           " FROM trial WHERE \"case\" = ? ORDER BY number, attempt");
    bind_integer(&query, subject->row);
    while (query_next(&query)) {
        Trial *trial = ARENA_APPEND(arena, subject->trials, subject->trial_count);
        trial->number = (int)column_integer(&query, 0);
        trial->attempt = (int)column_integer(&query, 0);
        trial->started = column_integer(&query, 0);
        trial->status = status_from_name(column_text(&query, arena));
        trial->exit_code = (int)column_integer(&query, NO_EXIT_CODE);
        trial->signal = column_text(&query, arena);
        trial->message = column_text(&query, arena);
        trial->log = column_path(&query, arena);
        const Value *files = column_json(&query, arena, VALUE_LIST);
        trial->files = value_list(arena);
        for (size_t i = 0; i < files->length; i++)
            value_push_text(trial->files, path_join(arena, store->workspace, value_to_text(arena, value_at(files, i))));
        trial->warnings = column_json(&query, arena, VALUE_LIST);
    }
    return query_finish(&query, error);
}

static bool read_case(Query *query, Family *family, ReadDepth depth, Error *error) {
    Arena *arena = family->arena;
    Case *subject = ARENA_APPEND(arena, family->cases, family->count);
    subject->row = column_integer(query, 0);
    subject->id = column_text(query, arena);
    subject->class_name = column_text(query, arena);
    subject->method = column_text(query, arena);
    subject->device = column_text(query, arena);
    subject->variant = column_text(query, arena);
    subject->params = column_json(query, arena, VALUE_MAP);
    subject->rules = column_json(query, arena, VALUE_MAP);
    subject->planned = (int)column_integer(query, 0);
    subject->status = status_from_name(column_text(query, arena));
    subject->message = column_text(query, arena);
    subject->log = column_path(query, arena);
    subject->warnings = column_json(query, arena, VALUE_LIST);
    subject->extra = column_json(query, arena, VALUE_MAP);
    if (family->count > 1) {
        subject->parent_row = family->cases->row;
        subject->parent = family->cases->id;
    }
    return depth < READ_TRIALS || (read_trials(query->store, subject, arena, error) &&
                                   read_samples(query->store, subject, depth, arena, error));
}

static bool read_children(Store *store, Family *family, ReadDepth depth, Error *error) {
    Query query = query_start(store, "SELECT " CASE_COLUMNS " FROM \"case\" WHERE parent = ? ORDER BY row");
    bind_integer(&query, family->cases->row);
    bool ok = true;
    while (ok && query_next(&query)) ok = read_case(&query, family, depth, error);
    return query_finish(&query, error) && ok;
}

/* The outer statement stays open throughout, so every read sees the store as it was at one moment. */
bool store_each_family(Store *store, const Run *run, int64_t only_row, ReadDepth depth, FamilyVisitor *visit,
                       void *context, Error *error) {
    Query query = query_start(store, "SELECT " CASE_COLUMNS " FROM \"case\""
                                     " WHERE run = ? AND row BETWEEN ? AND ? AND parent IS NULL ORDER BY row");
    bind_integer(&query, run->row);
    bind_integer(&query, only_row);
    bind_integer(&query, only_row ? only_row : INT64_MAX);
    Arena *arena = arena_new();
    bool ok = true;
    while (ok && query_next(&query)) {
        Family family = {.arena = arena};
        ok = read_case(&query, &family, depth, error) && read_children(store, &family, depth, error) &&
             visit(context, &family, error);
        arena_reset(arena);
    }
    arena_free(arena);
    return query_finish(&query, error) && ok;
}

bool store_last_attempt(Store *store, const Case *subject, int number, int *attempt, Status *status, Error *error) {
    Query query =
        query_start(store, "SELECT attempt, status FROM trial WHERE \"case\" = ? AND number = ? ORDER BY attempt DESC");
    bind_integer(&query, subject->row);
    bind_integer(&query, number);
    bool is_found = query_next(&query);
    *attempt = is_found ? (int)column_integer(&query, 0) : 0;
    *status = is_found ? status_from_name(column_text(&query, store->scratch)) : STATUS_NONE;
    return query_finish(&query, error);
}
