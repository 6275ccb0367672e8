#include "store/history.h"

#include "store/internal.h"

bool store_read_timeline(Store *store, Arena *arena, Run **runs, size_t *count, Error *error) {
    Query query = query_start(
        store, "SELECT row, id, name, started, labels, environment, devices, variants FROM run ORDER BY started, row");
    while (query_next(&query)) {
        Run *run = ARENA_APPEND(arena, *runs, *count);
        run->row = column_integer(&query, 0);
        run->id = column_text(&query, arena);
        run->name = column_text(&query, arena);
        run->started = column_integer(&query, 0);
        run->labels = column_json(&query, arena, VALUE_MAP);
        run->environment = column_json(&query, arena, VALUE_MAP);
        run->devices = column_json(&query, arena, VALUE_MAP);
        run->variants = column_json(&query, arena, VALUE_LIST);
    }
    return query_finish(&query, error);
}

/* Two seeks in the index, where DISTINCT would pass over every case of every run. */
bool store_next_key(Store *store, Arena *arena, const char **key, Case *named, Error *error) {
    Query query = query_start(store, "SELECT key, id, class, method FROM \"case\""
                                     " WHERE key = (SELECT min(key) FROM \"case\" WHERE key > ?)"
                                     " ORDER BY row DESC LIMIT 1");
    bind_text(&query, *key);
    *key = query_next(&query) ? column_text(&query, arena) : NULL;
    if (*key) {
        named->id = column_text(&query, arena);
        named->class_name = column_text(&query, arena);
        named->method = column_text(&query, arena);
    }
    return query_finish(&query, error);
}

static bool read_counted(Store *store, Case *subject, Arena *arena, Error *error) {
    /* As case_trial_counts has it: the last attempt, which for a child must be its parent's last too. */
    Query query = query_start(
        store, "SELECT number, metric, unit, better, value, summary FROM trial own"
               " CROSS JOIN sample USING (\"case\", number, attempt) WHERE own.\"case\" = ?1 AND status = 'ok'"
               " AND NOT EXISTS (SELECT 1 FROM trial WHERE \"case\" = ?1 AND number = own.number"
               "  AND attempt > own.attempt)"
               " AND (?2 IS NULL OR NOT EXISTS (SELECT 1 FROM trial WHERE \"case\" = ?2 AND number = own.number"
               "  AND attempt > own.attempt))"
               " AND (value IS NOT NULL OR summary IS NOT NULL) ORDER BY own.number");
    bind_integer(&query, subject->row);
    bind_optional(&query, subject->parent_row, 0);
    for (Trial *trial = NULL; query_next(&query);) {
        int number = (int)column_integer(&query, 0);
        if (!trial || trial->number != number) {
            trial = ARENA_APPEND(arena, subject->trials, subject->trial_count);
            *trial = (Trial){.number = number, .status = STATUS_OK};
        }
        Sample *sample = ARENA_APPEND(arena, trial->samples, trial->sample_count);
        sample->metric = column_text(&query, arena);
        sample->unit = column_text(&query, arena);
        sample->better = column_text(&query, arena);
        sample->value = column_number(&query);
        sample->summary = column_json(&query, arena, VALUE_MAP);
        if (!sample->summary->length) sample->summary = NULL;
    }
    return query_finish(&query, error);
}

bool store_each_measured(Store *store, const char *key, MeasuredVisitor *visit, void *context, Error *error) {
    Query query =
        query_start(store, "SELECT run, row, parent, device, variant FROM \"case\" WHERE key = ? ORDER BY row");
    bind_text(&query, key);
    Arena *arena = arena_new();
    bool ok = true;
    for (; ok && query_next(&query); arena_reset(arena)) {
        int64_t run_row = column_integer(&query, 0);
        Case subject = {.warnings = value_list(arena)};
        subject.row = column_integer(&query, 0);
        subject.parent_row = column_integer(&query, 0);
        subject.device = column_text(&query, arena);
        subject.variant = column_text(&query, arena);
        ok = read_counted(store, &subject, arena, error);
        if (ok) visit(context, run_row, &subject, arena);
    }
    arena_free(arena);
    return query_finish(&query, error) && ok;
}
