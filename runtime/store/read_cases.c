#include "base/file.h"
#include "store/internal.h"
#include "store/series.h"

#define CASE_COLUMNS \
    "row, id, class, method, device, variant, params, rules, planned, status, message, log, warnings, extra, " \
    "profile, key"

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
    Query query = query_start(
        store,
        "SELECT number, attempt, metric, unit, better, origin, value, text, summary, basis, is_exact,"
        " is_not_finite, min, max, series, steps FROM sample WHERE \"case\" = ? ORDER BY number, attempt, position");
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
        sample->better = better_from_name(column_borrowed(&query));
        sample->origin = origin_from_name(column_borrowed(&query));
        sample->value = column_number(&query);
        sample->text = column_text(&query, arena);
        sample->summary = column_json(&query, arena, VALUE_MAP);
        if (!sample->summary->length) sample->summary = NULL;
        sample->basis = column_text(&query, arena);
        sample->is_exact = column_integer(&query, 0);
        sample->is_not_finite = column_integer(&query, 0);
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

bool store_read_trials(Store *store, const Run *run, CaseTree *tree, ReadDepth depth, Error *error) {
    if (depth < READ_TRIALS) return true;
    if (tree->cases->rules->golden) depth = READ_SERIES; /* Its status depends on them. */
    const char *device_kind = value_get_text(run_device_facts(run, tree->cases->device), "kind");
    for (Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        if (!read_trials(store, member, tree->arena, error)) return false;
        if (!read_samples(store, member, depth, tree->arena, error)) return false;
        for (size_t i = 0; i < member->trial_count; i++) trial_infer_origins(&member->trials[i], device_kind);
    }
    return true;
}

static const Profile *column_profile(Query *query, Arena *arena) {
    Value *encoded = column_json(query, arena, VALUE_MAP);
    const char *folded = value_get_text(encoded, "folded");
    if (folded) value_put_text(encoded, "folded", path_join(arena, query->store->workspace, folded));
    return profile_from_value(arena, encoded);
}

static void read_case(Query *query, CaseTree *tree) {
    Arena *arena = tree->arena;
    Case *member = ARENA_APPEND(arena, tree->cases, tree->count);
    member->row = column_integer(query, 0);
    member->id = column_text(query, arena);
    member->class_name = column_text(query, arena);
    member->method = column_text(query, arena);
    member->device = column_text(query, arena);
    member->variant = column_text(query, arena);
    member->params = column_json(query, arena, VALUE_MAP);
    const Value *rules = column_json(query, arena, VALUE_MAP);
    member->bands = (Value *)value_get(rules, "bands");
    member->planned = (int)column_integer(query, 0);
    member->status = status_from_name(column_borrowed(query));
    member->message = column_text(query, arena);
    member->log = column_path(query, arena);
    member->warnings = column_json(query, arena, VALUE_LIST);
    member->extra = column_json(query, arena, VALUE_MAP);
    member->profile = column_profile(query, arena);
    member->key = column_text(query, arena);

    const Case *parent = tree->cases;
    if (member == parent) {
        member->rules = rules_from_value(arena, rules);
        member->pairing = pairing_from_value(arena, value_get(rules, "pairing"));
    } else {
        member->rules = parent->rules;
        member->pairing = parent->pairing;
        member->parent_row = parent->row;
        member->parent = parent->id;
    }
}

/* Reads the case at the query's current row, with its children. */
static bool read_tree(Query *query, const Run *run, ReadDepth depth, CaseTree *tree, Error *error) {
    read_case(query, tree);
    Query children = query_start(query->store, "SELECT " CASE_COLUMNS " FROM \"case\" WHERE parent = ? ORDER BY row");
    bind_integer(&children, tree->cases->row);
    while (query_next(&children)) read_case(&children, tree);
    return query_finish(&children, error) && store_read_trials(query->store, run, tree, depth, error);
}

bool store_read_case_tree(Store *store, const Run *run, int64_t row, ReadDepth depth, CaseTree *tree, Error *error) {
    Query query = query_start(store, "SELECT " CASE_COLUMNS " FROM \"case\" WHERE row = ?");
    bind_integer(&query, row);
    bool ok;
    if (query_next(&query)) ok = read_tree(&query, run, depth, tree, error);
    else ok = fail_system(error, "run %.8s was removed while it was being read", run->id);
    return query_finish(&query, error) && ok;
}

/* The outer statement stays open throughout, so every read sees the store as it was at one moment. */
bool store_each_case_tree(Store *store, const Run *run, ReadDepth depth, CaseTreeVisitor *visit, void *context,
                          Error *error) {
    Query query =
        query_start(store, "SELECT " CASE_COLUMNS " FROM \"case\" WHERE run = ? AND parent IS NULL ORDER BY row");
    bind_integer(&query, run->row);
    Arena *arena = arena_new();
    bool ok = true;
    while (ok && query_next(&query)) {
        CaseTree tree = {.arena = arena};
        ok = read_tree(&query, run, depth, &tree, error) && visit(context, &tree, error);
        arena_reset(arena);
    }
    arena_free(arena);
    return query_finish(&query, error) && ok;
}

bool store_find_case(Store *store, const Run *run, Case *subject, Error *error) {
    Query query = query_start(store, "SELECT row, planned, status FROM \"case\" INDEXED BY case_by_key"
                                     " WHERE key = ? AND run = ? AND device IS ? AND variant IS ?");
    bind_text(&query, case_own_key(store->scratch, subject));
    bind_integer(&query, run->row);
    bind_text(&query, subject->device);
    bind_text(&query, subject->variant);
    if (query_next(&query)) {
        subject->row = column_integer(&query, 0);
        subject->planned = (int)column_integer(&query, 0);
        subject->status = status_from_name(column_borrowed(&query));
    }
    return query_finish(&query, error);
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
