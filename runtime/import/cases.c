#include "import/cases.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "metrics/records.h"
#include "plan/plan.h"

KnownCases known_cases_new(Arena *arena) { return (KnownCases){.keys = names_new(arena)}; }

static KnownCase *known_find(const KnownCases *known, const char *key) {
    size_t position = names_find(known->keys, key);
    return position == NOT_FOUND ? NULL : &known->items[position];
}

static KnownCase *known_put(KnownCases *known, const char *key, KnownCase item) {
    size_t position = names_add(known->keys, key);
    if (!known->items || position == known->count)
        *ARENA_APPEND(names_arena(known->keys), known->items, known->count) = item;
    else known->items[position] = item;
    return &known->items[position];
}

void known_cases_add_all(KnownCases *known, const KnownCases *more) {
    for (size_t i = 0; i < more->count; i++) known_put(known, names_at(more->keys, i), more->items[i]);
}

int64_t import_read_time(const Value *time) {
    if (!value_is(time, VALUE_NUMBER)) return clock_parse(time ? time->text : NULL);
    return fabs(time->number) < 1e11 ? (int64_t)(time->number * 1e6) : 0;
}

/* A file may hold any number, and one that no run could have is taken as absent. */
static int read_integer(const Value *map, const char *key, int otherwise) {
    double number = value_get_number(map, key, otherwise);
    return fabs(number) <= 1e9 ? (int)number : otherwise;
}

static const Value *map_or_null(const Value *map, const char *key) {
    return value_is(value_get(map, key), VALUE_MAP) ? value_get(map, key) : NULL;
}

/* Only tare's own result has rules, and of those only what its verdicts need. Its checks are in its statuses. */
static const Rules *read_rules(Arena *arena, const Value *repetition) {
    Value *written = value_map(arena);
    if (value_is(value_get(repetition, "gate"), VALUE_FLAG)) value_put(written, "gate", value_get(repetition, "gate"));
    if (map_or_null(repetition, "compare")) value_put(written, "compare", value_get(repetition, "compare"));
    return rules_from_value(arena, written);
}

static Case read_case(const CaseImporter *importer, const Value *repetition, Arena *arena) {
    const Value *name = value_get(repetition, "case"), *outcome = value_get(repetition, "outcome");
    if (!name) name = value_get(repetition, "title");
    const Value *params = map_or_null(repetition, "params");
    Case described = {
        .class_name = value_get_text(repetition, "class"),
        .method = name ? value_to_text(arena, name) : importer->title,
        .params = params ? value_to_texts(arena, params) : NULL,
        .parent = value_get_text(repetition, "parent"),
        .device = value_get_text(repetition, "device"),
        .variant = value_get_text(repetition, "variant"),
        .rules = read_rules(arena, repetition),
        .pairing = pairing_from_value(arena, value_get(repetition, "pairing")),
        .status = status_from_name(value_get_text(outcome, "status")),
        .message = value_get_text(outcome, "message"),
        .log = value_get_text(outcome, "log"),
        .warnings = value_list(arena),
        .extra = map_or_null(repetition, "extra"),
        .profile = profile_from_value(arena, value_get(repetition, "profile")),
    };
    described.id = case_id(arena, described.class_name, described.method, described.params);
    const Value *warnings = value_get(outcome, "warnings");
    if (value_is(warnings, VALUE_LIST)) described.warnings = value_to_texts(arena, warnings);
    return described;
}

/* `id` is the case's own, or its parent's. */
static const char *key_of(Arena *arena, const char *id, const Case *described) {
    return arena_format(arena, "%s\n%s\n%s", id, described->device ? described->device : "",
                        described->variant ? described->variant : "");
}

static uint64_t hash_settings(Arena *arena, const Case *described) {
    const Value *settings = value_get(described->extra, "settings");
    const char *text = settings ? json_text(arena, settings) : "";
    return text_hash(text, strlen(text));
}

/* A case that an earlier file has too gains trials, unless their settings differ. Then its file tells it apart. */
static void tell_apart_by_file(const CaseImporter *importer, Case *described, Arena *arena) {
    if (!importer->earlier->count) return;
    const KnownCase *earlier = known_find(importer->earlier, key_of(arena, described->id, described));
    if (!earlier || earlier->settings_hash == hash_settings(arena, described)) return;
    Value *params = value_overlay(arena, described->params, NULL);
    value_put_text(params, "file", importer->title);
    described->params = params;
    described->id = case_id(arena, described->class_name, described->method, params);
}

static bool store_new_case(CaseImporter *importer, Case *described, Arena *arena, Error *error) {
    importer->new_count++;
    if (importer->earlier->count + importer->new_count > PLAN_MAX_CASES)
        return fail_input(error, "it brings the run past the limit of 100,000 cases");
    if (described->parent) {
        const char *key = key_of(arena, described->parent, described);
        const KnownCase *parent = known_find(&importer->touched, key);
        if (!parent) parent = known_find(importer->earlier, key);
        if (parent) described->parent_row = parent->row;
    }
    return store_add_case(importer->store, importer->run, described, error);
}

/* A later file can make a case's status worse, and never better. */
static bool continue_earlier_case(const CaseImporter *importer, const Case *described, Error *error) {
    bool has_trouble = described->status != STATUS_NONE && described->status != STATUS_OK;
    if (has_trouble && !store_update_case(importer->store, described, error)) return false;
    if (importer->is_one_trial) return true;
    return store_warn_case(importer->store, described, "its trials come from several files; --each keeps files apart",
                           error);
}

/* Sets the case's row. NULL on failure. */
static KnownCase *find_or_store_case(CaseImporter *importer, Case *described, Arena *arena, Error *error) {
    const char *key = key_of(arena, described->id, described);
    KnownCase *known = known_find(&importer->touched, key);
    if (!known) {
        const KnownCase *earlier = known_find(importer->earlier, key);
        int earlier_trials = earlier ? earlier->last_trial : 0;
        if (earlier) described->row = earlier->row;
        bool ok = earlier ? continue_earlier_case(importer, described, error)
                          : store_new_case(importer, described, arena, error);
        if (!ok) return NULL;
        known = known_put(&importer->touched, key, (KnownCase){described->row, earlier_trials, earlier_trials});
    }
    known->settings_hash = hash_settings(arena, described);
    described->row = known->row;
    return known;
}

static bool store_trial(const CaseImporter *importer, const Value *repetition, const Case *owner, KnownCase *known,
                        Arena *arena, Error *error) {
    TrialBuilder *builder = trial_builder_for_import(arena);
    if (!records_add_repetition(builder, builder->own, repetition, error) || !trial_builder_reduce(builder, error))
        return error_prefix(error, "%s: ", owner->id);
    Trial *trial = &builder->own->trial;
    int given_number = read_integer(repetition, "number", 0);
    trial->number = given_number ? known->earlier_trials + given_number : known->last_trial + 1;
    if (trial->number > known->last_trial) known->last_trial = trial->number;
    trial->attempt = read_integer(repetition, "attempt", 1);
    trial->started = import_read_time(value_get(repetition, "started"));
    trial->exit_code = read_integer(repetition, "exit_code", NO_EXIT_CODE);
    trial->signal = value_get_text(repetition, "signal");
    trial->log = value_get_text(repetition, "log");
    trial->files = value_to_texts(arena, value_get(repetition, "files"));
    return store_add_trial(importer->store, owner, trial, error);
}

bool import_repetition(CaseImporter *importer, const Value *repetition, Arena *scratch, Error *error) {
    Case described = read_case(importer, repetition, scratch);
    tell_apart_by_file(importer, &described, scratch);
    KnownCase *known = find_or_store_case(importer, &described, scratch, error);
    if (!known) return false;
    bool is_trial = value_get(repetition, "metrics") || value_get(repetition, "status");
    return !is_trial || store_trial(importer, repetition, &described, known, scratch, error);
}
