#include "base/file.h"
#include "base/text.h"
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

/* A case's trials repeat the same few names, so a text that equals `likely` shares it. */
static const char *column_shared(Query *query, Arena *arena, const char *likely) {
    const char *text = column_borrowed(query);
    return text_equal(text, likely) ? likely : arena_text(arena, text);
}

/* `likely` is the same metric's sample in the trial before, or any other. */
static bool read_sample(Query *query, const Sample *likely, ReadDepth depth, Arena *arena, Sample *sample,
                        Error *error) {
    sample->metric = column_shared(query, arena, likely->metric);
    sample->unit = column_shared(query, arena, likely->unit);
    sample->better = better_from_name(column_borrowed(query));
    sample->origin = origin_from_name(column_borrowed(query));
    sample->value = column_number(query);
    sample->text = column_text(query, arena);
    sample->summary = column_optional_json(query, arena, VALUE_MAP);
    sample->basis = column_shared(query, arena, likely->basis);
    sample->is_exact = column_integer(query, 0);
    sample->is_not_finite = column_integer(query, 0);
    sample->min = column_number(query);
    sample->max = column_number(query);
    if (depth < READ_SERIES) return true;
    return read_series(query->store, column_integer(query, 0), arena, &sample->series, &sample->series_count, error) &&
           read_series(query->store, column_integer(query, 0), arena, &sample->steps, &sample->series_count, error);
}

/* The samples of all the case's trials lie in one array. */
static bool read_samples(Store *store, Case *subject, ReadDepth depth, Arena *arena, Error *error) {
    Query query = query_start(
        store,
        "SELECT number, attempt, metric, unit, better, origin, value, text, summary, basis, is_exact,"
        " is_not_finite, min, max, series, steps FROM sample WHERE \"case\" = ? ORDER BY number, attempt, position");
    bind_integer(&query, subject->row);
    Buffer all = {0};
    bool ok = true;
    for (size_t next = 0, count = 0; ok && query_next(&query); count++) {
        int64_t number = column_integer(&query, 0), attempt = column_integer(&query, 0);
        while (next < subject->trial_count &&
               (subject->trials[next].number != number || subject->trials[next].attempt != attempt))
            next++;
        if (next == subject->trial_count) break;
        size_t back = next ? subject->trials[next - 1].sample_count : 0;
        Sample likely = back && all.data ? ((const Sample *)(void *)all.data)[count - back] : (Sample){0}, sample = {0};
        ok = read_sample(&query, &likely, depth, arena, &sample, error);
        buffer_add(&all, &sample, sizeof sample);
        subject->trials[next].sample_count++;
    }
    Sample *samples = (void *)buffer_finish(&all, arena);
    for (size_t i = 0; i < subject->trial_count; i++) {
        subject->trials[i].samples = samples;
        samples += subject->trials[i].sample_count;
    }
    return query_finish(&query, error) && ok;
}

static Value *column_paths(Query *query, Arena *arena) {
    const Value *stored = column_optional_json(query, arena, VALUE_LIST);
    Value *paths = stored ? value_list(arena) : NULL;
    for (size_t i = 0; i < value_count(stored); i++)
        value_push_text(paths, path_join(arena, query->store->workspace, value_to_text(arena, value_at(stored, i))));
    return paths;
}

static bool read_trials(Store *store, Case *subject, Arena *arena, Error *error) {
    Query query =
        query_start(store, "SELECT number, attempt, started, status, exit_code, signal, message, log, files, warnings"
                           " FROM trial WHERE \"case\" = ? ORDER BY number, attempt");
    bind_integer(&query, subject->row);
    Buffer all = {0};
    for (; query_next(&query); subject->trial_count++) {
        Trial trial = {0};
        trial.number = (int)column_integer(&query, 0);
        trial.attempt = (int)column_integer(&query, 0);
        trial.started = column_integer(&query, 0);
        trial.status = status_from_name(column_borrowed(&query));
        trial.exit_code = (int)column_integer(&query, NO_EXIT_CODE);
        trial.signal = column_text(&query, arena);
        trial.message = column_text(&query, arena);
        trial.log = column_path(&query, arena);
        trial.files = column_paths(&query, arena);
        trial.warnings = column_optional_json(&query, arena, VALUE_LIST);
        buffer_add(&all, &trial, sizeof trial);
    }
    subject->trials = (void *)buffer_finish(&all, arena);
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
    Value *encoded = column_optional_json(query, arena, VALUE_MAP);
    if (!encoded) return NULL;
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
static bool visit_trees(Query query, const Run *run, ReadDepth depth, CaseTreeVisitor *visit, void *context,
                        Error *error) {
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

#define TREES_OF_RUN "SELECT " CASE_COLUMNS " FROM \"case\" WHERE run = ? AND parent IS NULL"

bool store_each_case_tree(Store *store, const Run *run, ReadDepth depth, CaseTreeVisitor *visit, void *context,
                          Error *error) {
    return visit_trees(query_start(store, TREES_OF_RUN " ORDER BY row"), run, depth, visit, context, error);
}

bool store_each_ruled_case_tree(Store *store, const Run *run, CaseTreeVisitor *visit, void *context, Error *error) {
    Query query = query_start(store, TREES_OF_RUN " AND rules IS NOT NULL ORDER BY row");
    return visit_trees(query, run, READ_CASES, visit, context, error);
}

bool store_list_case_trees(Store *store, const Run *run, Arena *arena, TreeListing **trees, size_t *count,
                           Error *error) {
    Query query =
        query_start(store, "SELECT row, (SELECT count(*) FROM \"case\" WHERE parent = c.row), profile IS NOT NULL OR"
                           " coalesce(json_extract(rules, '$.search'), json_extract(rules, '$.try')) IS NOT NULL"
                           " FROM \"case\" c WHERE run = ? AND parent IS NULL ORDER BY row");
    bind_integer(&query, run->row);
    while (query_next(&query)) {
        TreeListing *tree = ARENA_APPEND(arena, *trees, *count);
        tree->row = column_integer(&query, 0);
        tree->child_count = (size_t)column_integer(&query, 0);
        tree->has_profile_or_search = column_integer(&query, 0);
    }
    return query_finish(&query, error);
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
