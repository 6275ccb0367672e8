#include "import/cases.h"

#include <math.h>

#include "base/clock.h"
#include "base/number.h"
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
    if (value_get_text(repetition, "search")) value_put(written, "search", value_get(repetition, "search"));
    if (value_get_text(repetition, "try")) value_put(written, "try", value_get(repetition, "try"));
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
        .bands = (Value *)map_or_null(repetition, "golden"),
        .profile = profile_from_value(arena, value_get(repetition, "profile")),
    };
    described.id = case_id(arena, described.class_name, described.method, described.params);
    if (!name) {
        Value *extra = value_overlay(arena, described.extra, NULL);
        value_put_text(extra, "file", importer->file_name);
        described.extra = extra;
    }
    const Value *warnings = value_get(outcome, "warnings");
    if (value_is(warnings, VALUE_LIST)) described.warnings = value_to_texts(arena, warnings);
    return described;
}

/* `id` is the case's own, or its parent's. */
static const char *name_of(Arena *arena, const char *id, const Case *described) {
    return arena_join(arena, "\n",
                      (const char *[]){id, described->device ? described->device : "",
                                       described->variant ? described->variant : "", NULL});
}

static bool store_new_case(CaseImporter *importer, Case *described, Error *error) {
    importer->new_count++;
    if (importer->earlier->count + importer->new_count > PLAN_MAX_CASES)
        return fail_input(error, "it brings the run past the limit of 100,000 cases");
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

/* A parser need give a case's `extra` only with its first repetition. */
static const Value *settings_of(const CaseImporter *importer, const Case *described, const char *name, Arena *arena) {
    const KnownCase *latest = described->extra ? NULL : known_find(&importer->latest, name);
    if (latest) return latest->settings;
    const Value *own = map_or_null(described->extra, "settings");
    return own ? value_overlay(arena, importer->settings, own) : importer->settings;
}

/* Its texts are copied, to last until all the files have been read. */
static KnownCase remember(const CaseImporter *importer, const Case *described, const Value *repetition,
                          const char *name, const Value *settings) {
    Arena *arena = names_arena(importer->earlier->keys);
    const Value *former_params = value_get(repetition, "former_params");
    return (KnownCase){.row = described->row,
                       .name = arena_text(arena, name),
                       .class_name = arena_text(arena, described->class_name),
                       .method = arena_text(arena, described->method),
                       .title = importer->title,
                       .params = value_spelt(arena, described->params),
                       .settings = settings == importer->settings ? settings : value_spelt(arena, settings),
                       .former_params = value_spelt(arena, former_params)};
}

/* Cases of unlike settings are never one, even if they share a name. Sets the case's row. NULL on failure. */
static KnownCase *find_or_store_case(CaseImporter *importer, const Value *repetition, Case *described, Arena *arena,
                                     Error *error) {
    const char *name = name_of(arena, described->id, described);
    const KnownCase *parent =
        described->parent ? known_find(&importer->latest, name_of(arena, described->parent, described)) : NULL;
    if (parent) described->parent_row = parent->row;
    const Value *settings = settings_of(importer, described, name, arena);
    const char *settings_key = value_count(settings) ? case_key(arena, NULL, "", settings) : "";
    const char *key = arena_join(
        arena, "\n", (const char *[]){name, number_format((double)described->parent_row).text, settings_key, NULL});
    KnownCase *known = known_find(&importer->touched, key);
    const KnownCase *earlier = known ? NULL : known_find(importer->earlier, key);
    if (earlier) {
        described->row = earlier->row;
        if (!continue_earlier_case(importer, described, error)) return NULL;
        known = known_put(&importer->touched, key, *earlier);
        known->earlier_trials = known->last_trial;
    } else if (!known) {
        if (!store_new_case(importer, described, error)) return NULL;
        known = known_put(&importer->touched, key, remember(importer, described, repetition, name, settings));
    }
    known_put(&importer->latest, name, *known);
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
    if (++known->trial_count > TREE_MAX_TRIALS)
        return fail_input(error, "%s has more than the limit of 10,000,000 trials", owner->id);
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
    KnownCase *known = find_or_store_case(importer, repetition, &described, scratch, error);
    if (!known) return false;
    bool is_trial = value_get(repetition, "metrics") || value_get(repetition, "status");
    return !is_trial || store_trial(importer, repetition, &described, known, scratch, error);
}
