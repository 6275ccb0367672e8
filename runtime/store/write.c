#include <string.h>

#include "base/secrets.h"
#include "base/text.h"
#include "store/internal.h"
#include "store/series.h"

const char *store_relative_path(const Store *store, const char *path) {
    if (!path || !text_starts(path, store->workspace)) return path;
    const char *rest = path + strlen(store->workspace);
    if (!text_ends(store->workspace, "/") && *rest != '/') return path;
    return rest + (*rest == '/');
}

/* For text that may quote what a benchmark has printed. A later report may not know the secret, so it goes now. */
static void bind_quoted_text(Query *query, const char *text) {
    bind_text(query, secrets_blanked(query->store->scratch, text));
}

static const Value *without_secrets(Arena *arena, const Value *value) {
    if (value_is(value, VALUE_TEXT)) return value_text(arena, secrets_blanked(arena, value->text));
    if (!value_count(value) || value->kind == VALUE_SERIES) return value;
    Value *copy = value_new(arena, value->kind);
    for (size_t i = 0; i < value->length; i++) {
        const Value *member = without_secrets(arena, value_at(value, i));
        if (value->kind == VALUE_MAP) value_set(copy, value_key_at(value, i), member);
        else value_push(copy, member);
    }
    return copy;
}

static void bind_quoted_json(Query *query, const Value *container) {
    bind_json(query, secrets_are_known() ? without_secrets(query->store->scratch, container) : container);
}

static void bind_run_state(Query *query, const Run *run) {
    bind_text(query, status_name(run->status));
    const Value *containers[] = {run->labels, run->environment, run->vars, run->devices, run->phases, run->variants};
    for (size_t i = 0; i < COUNT_OF(containers); i++) bind_json(query, containers[i]);
    bind_quoted_json(query, run->warnings);
    bind_text(query, run->name);
    bind_integer(query, run->started);
    bind_integer(query, run->seed);
    bind_text(query, run->note);
    bind_text(query, run->id);
}

bool store_add_run(Store *store, Run *run, const char *plan, Error *error) {
    bool ok = store_begin(store, error);
    Query query =
        query_start(store, "INSERT INTO run (status, labels, environment, vars, devices, phases, variants, warnings,"
                           " name, started, seed, note, id, source) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    bind_run_state(&query, run);
    bind_text(&query, run->source);
    ok = ok && query_run(&query, error);
    run->row = sqlite3_last_insert_rowid(store->database);
    if (ok && plan) {
        query = query_start(store, "INSERT INTO plan VALUES (?, ?)");
        bind_integer(&query, run->row);
        bind_text(&query, plan);
        ok = query_run(&query, error);
    }
    return store_end(store, ok, error);
}

bool store_update_run(Store *store, const Run *run, Error *error) {
    Query query = query_start(store, "UPDATE run SET status = ?, labels = ?, environment = ?, vars = ?, devices = ?,"
                                     " phases = ?, variants = ?, warnings = ?, name = ?, started = ?, seed = ?,"
                                     " note = ?, has_points = 0 WHERE id = ?");
    bind_run_state(&query, run);
    return query_run(&query, error);
}

bool store_annotate_run(Store *store, const Run *run, Error *error) {
    Query query = query_start(store, "UPDATE run SET labels = ?, note = ? WHERE id = ?");
    bind_json(&query, run->labels);
    bind_text(&query, run->note);
    bind_text(&query, run->id);
    return query_run(&query, error);
}

bool store_remove_run(Store *store, const Run *run, Error *error) {
    Query query = query_start(store, "DELETE FROM run WHERE id = ?");
    bind_text(&query, run->id);
    return query_run(&query, error);
}

bool store_shrink(Store *store, Error *error) {
    Query query = query_start(store, "PRAGMA freelist_count");
    bool has_free_pages = query_next(&query) && column_integer(&query, 0) > 0;
    if (!query_finish(&query, error)) return false;
    if (!has_free_pages) return true;
    return sqlite3_exec(store->database, "VACUUM; PRAGMA wal_checkpoint(PASSIVE)", NULL, NULL, NULL) == SQLITE_OK ||
           store_fail(store, error);
}

static void bind_case_state(Query *query, const Case *subject) {
    bind_text(query, status_name(subject->status));
    bind_quoted_text(query, subject->message);
    bind_text(query, store_relative_path(query->store, subject->log));
}

/* The rules, the pairing and an imported case's bands share one column. A child takes the first two from its parent
   when it is read. */
static const Value *stored_rules(Arena *arena, const Case *subject) {
    if (subject->parent_row && !subject->bands) return NULL;
    Value *rules = value_overlay(arena, subject->parent_row ? NULL : subject->rules->written, NULL);
    if (!subject->parent_row && subject->pairing.side)
        value_put(rules, "pairing", pairing_to_value(arena, &subject->pairing));
    if (subject->bands) value_put(rules, "bands", subject->bands);
    return value_spelt(arena, rules);
}

/* A child's name and parameters are whatever the benchmark has said. */
static Case child_without_secrets(Arena *arena, const Case *child) {
    Case blanked = *child;
    blanked.id = secrets_blanked(arena, child->id);
    blanked.method = secrets_blanked(arena, child->method);
    blanked.params = without_secrets(arena, child->params);
    return blanked;
}

static void bind_profile(Query *query, const Profile *profile) {
    Value *encoded = profile ? profile_to_value(query->store->scratch, profile) : NULL;
    if (encoded) value_put_text(encoded, "folded", store_relative_path(query->store, profile->folded));
    bind_quoted_json(query, encoded);
}

bool store_add_case(Store *store, const Run *run, Case *subject, Error *error) {
    Case named = subject->parent_row && secrets_are_known() ? child_without_secrets(store->scratch, subject) : *subject;
    const char *key = case_own_key(store->scratch, &named);
    if (subject->parent_row) {
        Query found = query_start(store, "SELECT row FROM \"case\" WHERE parent = ? AND key = ?");
        bind_integer(&found, subject->parent_row);
        bind_text(&found, key);
        subject->row = query_next(&found) ? column_integer(&found, 0) : 0;
        if (!query_finish(&found, error)) return false;
        if (subject->row) return true;
    }
    Query query =
        query_start(store, "INSERT INTO \"case\" VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    bind_integer(&query, run->row);
    bind_optional(&query, subject->parent_row, 0);
    const char *names[] = {key, named.id, named.class_name, named.method, subject->device, subject->variant};
    for (size_t i = 0; i < COUNT_OF(names); i++) bind_text(&query, names[i]);
    bind_json(&query, named.params);
    bind_json(&query, stored_rules(store->scratch, subject));
    bind_integer(&query, subject->planned);
    bind_case_state(&query, subject);
    bind_quoted_json(&query, subject->warnings);
    bind_quoted_json(&query, subject->extra);
    bind_profile(&query, subject->profile);
    bool ok = query_run(&query, error);
    subject->row = sqlite3_last_insert_rowid(store->database);
    arena_reset(store->scratch);
    return ok;
}

bool store_update_case(Store *store, const Case *subject, Error *error) {
    Query query = query_start(store, "UPDATE \"case\" SET status = ?, message = ?, log = ? WHERE row = ?");
    bind_case_state(&query, subject);
    bind_integer(&query, subject->row);
    return query_run(&query, error);
}

bool store_update_planned(Store *store, const Case *subject, Error *error) {
    Query query = query_start(store, "UPDATE \"case\" SET planned = ? WHERE row = ?");
    bind_integer(&query, subject->planned);
    bind_integer(&query, subject->row);
    return query_run(&query, error);
}

bool store_set_profile(Store *store, const Case *subject, const Profile *profile, Error *error) {
    Query query = query_start(store, "UPDATE \"case\" SET profile = ? WHERE row = ?");
    bind_profile(&query, profile);
    bind_integer(&query, subject->row);
    return query_run(&query, error);
}

bool store_warn_case(Store *store, const Case *subject, const char *warning, Error *error) {
    Query query = query_start(store, "SELECT warnings FROM \"case\" WHERE row = ?");
    bind_integer(&query, subject->row);
    Value *warnings = query_next(&query) ? column_json(&query, store->scratch, VALUE_LIST) : value_list(store->scratch);
    if (!query_finish(&query, error)) return false;
    warnings_add(warnings, warning);
    query = query_start(store, "UPDATE \"case\" SET warnings = ? WHERE row = ?");
    bind_quoted_json(&query, warnings);
    bind_integer(&query, subject->row);
    return query_run(&query, error);
}

static bool add_series(Store *store, const double *numbers, size_t count, int64_t *row, Error *error) {
    *row = 0;
    if (!numbers) return true;
    Buffer packed = {0};
    Query query = query_start(store, "INSERT INTO series VALUES (NULL, ?, ?)");
    bind_integer(&query, series_pack(numbers, count, &packed));
    bind_blob(&query, &packed);
    bool ok = query_run(&query, error);
    *row = sqlite3_last_insert_rowid(store->database);
    buffer_free(&packed);
    return ok;
}

static Query trial_query(Store *store, const char *sql, const Case *subject, const Trial *trial) {
    Query query = query_start(store, sql);
    bind_integer(&query, subject->row);
    bind_integer(&query, trial->number);
    bind_integer(&query, trial->attempt);
    return query;
}

static bool add_sample(Store *store, const Case *subject, const Trial *trial, size_t position, Error *error) {
    const Sample *sample = &trial->samples[position];
    int64_t series, steps;
    if (!add_series(store, sample->series, sample->series_count, &series, error) ||
        !add_series(store, sample->steps, sample->series_count, &steps, error))
        return false;
    Query query = trial_query(store, INSERT_SAMPLE, subject, trial);
    bind_integer(&query, (int64_t)position);
    bind_text(&query, sample->metric);
    bind_text(&query, sample->unit);
    bind_text(&query, better_name(sample->better));
    bind_number(&query, sample->value);
    bind_quoted_text(&query, sample->text);
    bind_json(&query, sample->summary);
    bind_text(&query, sample->basis);
    bind_number(&query, sample->min);
    bind_number(&query, sample->max);
    bind_optional(&query, series, 0);
    bind_optional(&query, steps, 0);
    bind_text(&query, origin_name(sample->origin));
    bind_optional(&query, sample->is_exact, 0);
    bind_optional(&query, sample->is_not_finite, 0);
    return query_run(&query, error);
}

bool store_add_trial(Store *store, const Case *subject, const Trial *trial, Error *error) {
    bool ok = store_begin(store, error);
    if (ok && subject->planned) {
        Query old = trial_query(
            store, "DELETE FROM trial WHERE \"case\" = ? AND number = ? AND attempt = ? AND status = 'interrupted'",
            subject, trial);
        ok = query_run(&old, error);
    }
    Value *files = value_list(store->scratch);
    for (size_t i = 0; i < value_count(trial->files); i++)
        value_push_text(files, store_relative_path(store, value_at(trial->files, i)->text));
    Query query = trial_query(store, INSERT_TRIAL, subject, trial);
    bind_optional(&query, trial->started, 0);
    bind_text(&query, status_name(trial->status));
    bind_optional(&query, trial->exit_code, NO_EXIT_CODE);
    bind_text(&query, trial->signal);
    bind_quoted_text(&query, trial->message);
    bind_text(&query, store_relative_path(store, trial->log));
    bind_json(&query, files);
    bind_quoted_json(&query, trial->warnings);
    ok = ok && query_run(&query, error);
    for (size_t i = 0; ok && i < trial->sample_count; i++) ok = add_sample(store, subject, trial, i, error);
    return store_end(store, ok, error);
}
