#include "store/identity.h"

#include "store/internal.h"

bool store_rename_case(Store *store, const Case *subject, Error *error) {
    Query query = query_start(store, "UPDATE \"case\" SET key = ?, id = ?, params = ? WHERE row = ?");
    bind_text(&query, case_own_key(store->scratch, subject));
    bind_text(&query, subject->id);
    bind_json(&query, subject->params);
    bind_integer(&query, subject->row);
    return query_run(&query, error);
}

/* A key starts with the method, and goes on with "[" if at all, so the index of keys finds them. */
bool store_earlier_namesakes(Store *store, const Run *run, const char *method, Arena *arena, Case **cases,
                             size_t *count, Error *error) {
    Query query =
        query_start(store, "SELECT c.row, key, params, extra FROM \"case\" c INDEXED BY case_by_key"
                           " JOIN run ON run.row = c.run WHERE (key = ?1 OR key BETWEEN ?1 || '[' AND ?1 || '\\')"
                           " AND method = ?1 AND class IS NULL AND parent IS NULL"
                           " AND name = ?2 AND source IS NULL AND run.row != ?3");
    bind_text(&query, method);
    bind_text(&query, run->name);
    bind_integer(&query, run->row);
    while (query_next(&query)) {
        Case *found = ARENA_APPEND(arena, *cases, *count);
        *found = (Case){.row = column_integer(&query, 0)};
        found->key = column_text(&query, arena);
        found->params = column_json(&query, arena, VALUE_MAP);
        found->extra = column_json(&query, arena, VALUE_MAP);
    }
    return query_finish(&query, error);
}

bool store_move_history(Store *store, const Case *earlier, const char *key, Error *error) {
    Query moved = query_start(store, "UPDATE \"case\" AS c SET key = ?1 WHERE row = ?2 AND NOT EXISTS"
                                     " (SELECT 1 FROM \"case\" INDEXED BY case_by_key WHERE key = ?1 AND run = c.run)");
    bind_text(&moved, key);
    bind_integer(&moved, earlier->row);
    if (!query_run(&moved, error)) return false;
    if (!sqlite3_changes(store->database)) return true;

    Query points =
        query_start(store, "UPDATE point SET key = ? WHERE key = ? AND run = (SELECT run FROM \"case\" WHERE row = ?)");
    bind_text(&points, key);
    bind_text(&points, earlier->key);
    bind_integer(&points, earlier->row);
    return query_run(&points, error);
}

bool store_is_lone_log(Store *store, const Run *run, bool *is_lone_log, Error *error) {
    Query query = query_start(store, "SELECT class, extra FROM \"case\" WHERE run = ? LIMIT 2");
    bind_integer(&query, run->row);
    *is_lone_log = query_next(&query) && !column_borrowed(&query) &&
                   value_get_text(column_json(&query, store->scratch, VALUE_MAP), "file") && !query_next(&query);
    return query_finish(&query, error);
}
