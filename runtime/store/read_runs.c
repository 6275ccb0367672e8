#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "store/internal.h"

#define RUN_COLUMNS \
    "row, id, name, source, status, started, seed, labels, environment, vars, devices, phases, variants, warnings," \
    " note, has_points"

/* A run of an earlier commit that was made to fill in the history. It is never the newest of its label. */
#define IS_OF_PAST "(json_extract(environment, '$.git.is_past') IS 1)"

/* An imported result knows its start only to the second, so within a second the order of storing decides. */
#define START_SECOND "started / 1000000"

static Run read_run(Query *query, Arena *arena) {
    Run run = {0};
    run.row = column_integer(query, 0);
    run.id = column_text(query, arena);
    run.name = column_text(query, arena);
    run.source = column_text(query, arena);
    run.status = status_from_name(column_text(query, arena));
    run.started = column_integer(query, 0);
    run.seed = (uint32_t)column_integer(query, 0);
    run.labels = column_json(query, arena, VALUE_MAP);
    run.environment = column_json(query, arena, VALUE_MAP);
    run.vars = column_json(query, arena, VALUE_MAP);
    run.devices = column_json(query, arena, VALUE_MAP);
    run.phases = column_json(query, arena, VALUE_MAP);
    run.variants = column_json(query, arena, VALUE_LIST);
    run.warnings = column_json(query, arena, VALUE_LIST);
    run.note = column_text(query, arena);
    run.has_points = column_integer(query, 0);
    if (run.status == STATUS_RUNNING && !store_run_is_live(query->store, &run, arena)) run.status = STATUS_INTERRUPTED;
    return run;
}

bool store_list_runs(Store *store, int64_t limit, Value *runs, Error *error) {
    Query query = query_start(store, "SELECT " RUN_COLUMNS ", (SELECT count(*) FROM \"case\" WHERE run = run.row)"
                                     " FROM run ORDER BY row DESC LIMIT ?");
    bind_integer(&query, limit);
    while (query_next(&query)) {
        Run run = read_run(&query, runs->arena);
        Value *listed = run_to_value(runs->arena, &run);
        value_put_number(listed, "cases", column_number(&query));
        value_push(runs, listed);
    }
    return query_finish(&query, error);
}

bool store_read_runs(Store *store, RunSelection selection, Arena *arena, Run **runs, size_t *count, Error *error) {
    Query query =
        query_start(store, "SELECT " RUN_COLUMNS " FROM run WHERE started >= ?1 AND (?2 OR row IN counted_run)"
                           " AND NOT EXISTS (SELECT key, value FROM json_each(?3) EXCEPT"
                           " SELECT key, CAST(value AS TEXT) FROM json_each(labels)) ORDER BY started, row");
    bind_integer(&query, selection.since);
    bind_integer(&query, selection.takes_joined_shards);
    bind_json(&query, selection.labels);
    while (query_next(&query)) *ARENA_APPEND(arena, *runs, *count) = read_run(&query, arena);
    return query_finish(&query, error);
}

bool store_has_run(Store *store, const char *id, bool *has, Error *error) {
    Query query = query_start(store, "SELECT 1 FROM run WHERE id = ?");
    bind_text(&query, id);
    *has = query_next(&query);
    return query_finish(&query, error);
}

static bool find_by_id(Store *store, const char *start, int64_t *row, Error *error) {
    Query query = query_start(store, "SELECT max(row), count(*), max(CASE WHEN id = ?1 THEN row END) FROM run"
                                     " WHERE substr(id, 1, length(?1)) = ?1");
    bind_text(&query, start);
    query_next(&query);
    *row = column_integer(&query, 0);
    int64_t count = column_integer(&query, 0), exact = column_integer(&query, 0);
    if (exact) *row = exact;
    return query_finish(&query, error) &&
           (count <= 1 || exact ||
            fail_input(error, "%lld runs have an id that starts with \"%s\"", (long long)count, start));
}

bool store_find_run(Store *store, const char *reference, const char *source, Arena *arena, Run *run, Error *error) {
    char *name = arena_text(arena, reference), *tilde = strrchr(name, '~');
    double back = 0;
    if (tilde && !tilde[1 + strspn(tilde + 1, "0123456789")]) {
        if (!number_parse(tilde + 1, &back)) back = 1;
        *tilde = '\0';
    }
    char *label_value = strchr(name, '=');
    if (label_value) *label_value++ = '\0';
    int64_t newest = INT64_MAX;
    if (!label_value && *name && strcmp(name, "latest") != 0 && !find_by_id(store, name, &newest, error)) return false;

    /* A label goes by when its runs started, since an old result may be imported at any time. */
    Query query =
        query_start(store, "SELECT " RUN_COLUMNS " FROM run WHERE row <= ?1 AND (?2 IS NULL OR source = ?2) AND"
                           " (?4 IS NULL OR row IN counted_run AND"
                           " EXISTS (SELECT 1 FROM json_each(labels) WHERE key = ?3 AND value = ?4))"
                           " ORDER BY ?4 IS NOT NULL AND " IS_OF_PAST ", iif(?4 IS NULL, 0, " START_SECOND
                           ") DESC, row DESC LIMIT 1 OFFSET ?5");
    bind_integer(&query, newest);
    bind_text(&query, source);
    bind_text(&query, name);
    bind_text(&query, label_value);
    bind_integer(&query, number_is_integer(back) ? (int64_t)back : INT64_MAX);
    bool is_found = query_next(&query);
    if (is_found) *run = read_run(&query, arena);
    if (!query_finish(&query, error)) return false;
    if (is_found) return true;
    fail_input(error, "there is no run \"%s\"%s%s in %s", reference, source ? " of " : "", source ? source : "",
               store->workspace);
    return error_hint(error, "`tare runs` lists the stored runs, and --workspace DIR looks elsewhere");
}

bool store_find_idle_run(Store *store, const char *reference, Arena *arena, Run *run, Error *error) {
    if (!*reference) return fail_input(error, "a RUN is empty");
    if (!store_find_run(store, reference, NULL, arena, run, error)) return false;
    return !store_run_is_live(store, run, arena) || fail_input(error, "run %.8s is still running", run->id);
}

bool store_runs_until(Store *store, const Run *last, const char *key, const char *value, int64_t limit, Arena *arena,
                      Run **runs, size_t *count, Error *error) {
    Query query = query_start(store, "SELECT * FROM (SELECT " RUN_COLUMNS " FROM run WHERE name = ?3 AND"
                                     " (" START_SECOND ", row) <= (?1 / 1000000, ?2) AND"
                                     " (row = ?2 OR row IN counted_run AND NOT " IS_OF_PAST ") AND"
                                     " (SELECT value FROM json_each(labels) WHERE key = ?4) IS ?5"
                                     " ORDER BY " START_SECOND " DESC, row DESC LIMIT ?6)"
                                     " ORDER BY " START_SECOND ", row");
    bind_integer(&query, last->started);
    bind_integer(&query, last->row);
    bind_text(&query, last->name);
    bind_text(&query, key);
    bind_text(&query, value);
    bind_integer(&query, limit);
    *runs = NULL;
    *count = 0;
    while (query_next(&query)) *ARENA_APPEND(arena, *runs, *count) = read_run(&query, arena);
    return query_finish(&query, error);
}

bool store_previous_run(Store *store, const Run *run, const char *key, Arena *arena, Run *previous, Error *error) {
    Query query = query_start(store, "SELECT " RUN_COLUMNS " FROM run WHERE started < ?1 AND row < ?2 AND name = ?3 AND"
                                     " row IN counted_run AND NOT " IS_OF_PAST " AND"
                                     " (SELECT value FROM json_each(labels) WHERE key = ?4) IS ?5"
                                     " ORDER BY " START_SECOND " DESC, row DESC LIMIT 1");
    bind_integer(&query, run->started);
    bind_integer(&query, run->row);
    bind_text(&query, run->name);
    bind_text(&query, key);
    bind_text(&query, key ? value_get_text(run->labels, key) : NULL);
    *previous = query_next(&query) ? read_run(&query, arena) : (Run){0};
    return query_finish(&query, error);
}

bool store_find_live_run(Store *store, Arena *arena, const char **id, Error *error) {
    Query query = query_start(store, "SELECT id FROM run WHERE status = 'running'");
    *id = NULL;
    while (!*id && query_next(&query)) {
        Run run = {.id = column_text(&query, arena)};
        if (store_run_is_live(store, &run, arena)) *id = run.id;
    }
    return query_finish(&query, error);
}

bool store_read_plan(Store *store, const Run *run, Arena *arena, const char **plan, Error *error) {
    Query query = query_start(store, "SELECT json FROM plan WHERE run = ?");
    bind_integer(&query, run->row);
    *plan = query_next(&query) ? column_text(&query, arena) : NULL;
    return query_finish(&query, error);
}
