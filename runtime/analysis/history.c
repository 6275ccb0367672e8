#include "analysis/history.h"

#include <math.h>

#include "analysis/points.h"
#include "analysis/steps.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

/* The lines of one case that differ only in metric, unit or basis. */
typedef struct {
    const char *setting;
    const Run *run; /* the first that had it */
    const char *device, *variant;
    HistoryLine *lines;
    size_t count;
    Status *failures; /* one for each chosen run; NULL until the case has failed in one */
    bool *has_values; /* for each chosen run, whether the case gave any metric, wanted or not */
} Bundle;

typedef struct {
    const char *device, *variant, *text;
} Setting;

typedef struct {
    Point *items;
    size_t count;
} Points;

typedef struct {
    HistoryChoice choice;
    Run *runs; /* the chosen ones, in order */
    size_t run_count;
    size_t *positions; /* by row, from 1; 0 for a run that is not chosen */
    int64_t last_row;
    Setting *settings; /* by position */
    Value *texts;      /* as its keys */
    Value *derived_keys;
    Points *derived; /* for each of those keys, the points of the runs that have none stored */
    StepFinder steps;
    Value *failures; /* the failing cases that have no line */
    Arena *scratch;  /* holds the rest, which is of one case key */
    Bundle *bundles;
    size_t bundle_count;
    bool is_reading_parent;
} Reader;

/* A lasting copy, the same for equal texts. */
static const char *intern(Reader *reader, const char *text) {
    if (!text) return NULL;
    if (value_find(reader->texts, text) == SIZE_MAX) value_put(reader->texts, text, NULL);
    return value_key_at(reader->texts, value_find(reader->texts, text))->text;
}

static bool wants_metric(const Value *metrics, const char *name) {
    for (size_t i = 0; i < metrics->length; i++)
        if (text_equal(value_at(metrics, i)->text, name)) return true;
    return !metrics->length;
}

static Value *describe_setting(Arena *arena, const Run *run, const char *device, const char *variant) {
    Value *setting = value_map(arena);
    value_put_text(setting, "name", run->name);
    value_put_text(setting, "device", device);
    value_put_text(setting, "variant", variant);
    value_put_text(setting, "host", value_get_text(run->environment, "host"));
    value_put_text(setting, "cpu", value_get_text(run->environment, "cpu"));
    /* One name may stand for another board or server tomorrow. A local device's identity only repeats the host. */
    const Value *facts = run_device_facts(run, device);
    bool is_local = text_equal(value_get_text(facts, "kind"), "local");
    value_put_text(setting, "identity", is_local ? NULL : value_get_text(facts, "identity"));
    return setting;
}

/* A run's points mostly repeat one device and variant, from key to key too, so its last setting is remembered. */
static const char *setting_of(Reader *reader, size_t position, const Point *point) {
    Setting *last = &reader->settings[position];
    if (last->text && text_equal(last->device, point->device) && text_equal(last->variant, point->variant))
        return last->text;
    Arena *arena = reader->scratch;
    const char *text =
        json_text(arena, describe_setting(arena, &reader->runs[position], point->device, point->variant));
    *last = (Setting){intern(reader, point->device), intern(reader, point->variant), intern(reader, text)};
    return last->text;
}

static Bundle *bundle_for(Reader *reader, size_t position, const Point *point) {
    const char *setting = setting_of(reader, position, point);
    for (size_t i = 0; i < reader->bundle_count; i++)
        if (reader->bundles[i].setting == setting) return &reader->bundles[i];
    Bundle *bundle = ARENA_APPEND(reader->scratch, reader->bundles, reader->bundle_count);
    *bundle = (Bundle){.setting = setting,
                       .run = &reader->runs[position],
                       .device = intern(reader, point->device),
                       .variant = intern(reader, point->variant),
                       .has_values = arena_allocate(reader->scratch, reader->run_count * sizeof(bool))};
    return bundle;
}

/* Converts the point to its line's unit. A unit that converts to no line's starts a new one. */
static HistoryLine *line_for(Reader *reader, Bundle *bundle, size_t position, Point *point) {
    Arena *arena = reader->scratch;
    for (size_t i = 0; i < bundle->count; i++) {
        HistoryLine *line = &bundle->lines[i];
        if (text_equal(line->metric, point->metric) && text_equal(line->basis, point->basis) &&
            units_convert_metric(line->metric, &point->value, point->unit, line->unit))
            return line;
    }
    HistoryLine *line = ARENA_APPEND(arena, bundle->lines, bundle->count);
    *line = (HistoryLine){.run = &reader->runs[position],
                          .device = bundle->device,
                          .variant = bundle->variant,
                          .metric = intern(reader, point->metric),
                          .unit = intern(reader, point->unit),
                          .basis = intern(reader, point->basis),
                          .values = arena_allocate(arena, reader->run_count * sizeof(double))};
    for (size_t i = 0; i < reader->run_count; i++) line->values[i] = NAN;
    return line;
}

/* A parent's failure counts for a child only where it kept the child from reporting. */
static void add_failure(Reader *reader, size_t position, const Point *mark) {
    Bundle *bundle = bundle_for(reader, position, mark);
    if (reader->is_reading_parent && bundle->has_values[position]) return;
    if (!bundle->failures) bundle->failures = arena_allocate(reader->scratch, reader->run_count * sizeof(Status));
    bundle->failures[position] = mark->failure;
}

static void add_point(Reader *reader, size_t position, Point point) {
    if (!point.failure && reader->is_reading_parent) return;
    if (run_is_against(&reader->runs[position])) {
        if (!text_equal(point.variant, WORKING_TREE)) return;
        point.variant = NULL;
    }
    if (point.failure) {
        add_failure(reader, position, &point);
        return;
    }
    Bundle *bundle = bundle_for(reader, position, &point);
    bundle->has_values[position] = true;
    if (!wants_metric(reader->choice.metrics, point.metric)) return;
    HistoryLine *line = line_for(reader, bundle, position, &point);
    line->values[position] = point.value;
    if (point.better != BETTER_UNKNOWN) line->better = point.better;
}

static void add_stored_point(void *context, Point point) {
    Reader *reader = context;
    size_t position = point.run_row <= reader->last_row ? reader->positions[point.run_row] : 0;
    if (position && reader->runs[position - 1].has_points) add_point(reader, position - 1, point);
}

static void keep_derived_point(void *context, const char *key, const Point *point) {
    Reader *reader = context;
    Arena *arena = reader->texts->arena;
    size_t position = value_find(reader->derived_keys, key), key_count = reader->derived_keys->length;
    Points *points =
        position == SIZE_MAX ? ARENA_APPEND(arena, reader->derived, key_count) : &reader->derived[position];
    if (position == SIZE_MAX) value_put(reader->derived_keys, key, NULL);
    *ARENA_APPEND(arena, points->items, points->count) = (Point){point->run_row,
                                                                 intern(reader, point->device),
                                                                 intern(reader, point->variant),
                                                                 intern(reader, point->metric),
                                                                 intern(reader, point->unit),
                                                                 point->better,
                                                                 point->value,
                                                                 intern(reader, point->basis),
                                                                 point->failure};
}

/* The runs at the line's end in which its case did not pass. NULL if it passed in the last run that had it. */
static const Value *describe_failing(const Reader *reader, const Bundle *bundle, Arena *arena) {
    size_t count = 0, first = 0, last = 0;
    for (size_t i = reader->run_count; bundle->failures && i-- > 0;) {
        if (!bundle->failures[i] && bundle->has_values[i]) break;
        if (!bundle->failures[i]) continue;
        if (!count++) last = i;
        first = i;
    }
    if (!count) return NULL;
    Value *failing = value_map(arena);
    value_put_text(failing, "status", status_name(bundle->failures[last]));
    value_put_number(failing, "count", (double)count);
    value_put_number(failing, "first", (double)first);
    value_put_number(failing, "last", (double)last);
    return failing;
}

static Value *describe_line(const Reader *reader, const HistoryLine *line, const Case *named, Arena *arena) {
    size_t count = 0;
    for (size_t i = 0; i < reader->run_count; i++) count += !isnan(line->values[i]);
    double *values = arena_allocate(arena, 2 * count * sizeof *values), *positions = values + count;
    for (size_t i = 0, kept = 0; i < reader->run_count; i++) {
        if (isnan(line->values[i])) continue;
        positions[kept] = (double)i;
        values[kept++] = line->values[i];
    }
    Value *described = describe_setting(arena, line->run, line->device, line->variant);
    value_put_text(described, "case", named->id);
    value_put(described, "params", named->params);
    value_put_text(described, "metric", line->metric);
    value_put_text(described, "unit", line->unit);
    if (line->basis) value_put_text(described, "basis", line->basis);
    value_put_text(described, "better", better_name(line->better));
    value_put(described, "values", value_series(arena, values, count));
    value_put(described, "runs", value_series(arena, positions, count));
    value_put(described, "changes", steps_of_line(&reader->steps, line, reader->scratch));
    return described;
}

/* A case that has no line, as one that never passed, would else be left out in silence. */
static Value *describe_failure(const Bundle *bundle, const Case *named, const Value *failing, Arena *arena) {
    Value *described = describe_setting(arena, bundle->run, bundle->device, bundle->variant);
    value_put_text(described, "case", named->id);
    value_put(described, "params", named->params);
    value_put(described, "failing", failing);
    return described;
}

static bool add_points(Reader *reader, Store *store, const char *key, Error *error) {
    size_t derived = value_find(reader->derived_keys, key);
    for (size_t i = 0; derived != SIZE_MAX && i < reader->derived[derived].count; i++) {
        Point point = reader->derived[derived].items[i];
        add_point(reader, reader->positions[point.run_row] - 1, point);
    }
    return store_each_point(store, key, add_stored_point, reader, error);
}

static bool add_lines(Reader *reader, Store *store, const char *key, const Case *named, Value *lines, Error *error) {
    reader->scratch = arena_new();
    reader->bundles = NULL;
    reader->bundle_count = 0;
    reader->is_reading_parent = false;
    bool ok = add_points(reader, store, key, error);
    size_t own_count = reader->bundle_count;
    reader->is_reading_parent = true;
    if (ok && named->parent) ok = add_points(reader, store, named->parent, error);
    for (size_t i = 0; ok && i < own_count; i++) {
        const Bundle *bundle = &reader->bundles[i];
        const Value *failing = describe_failing(reader, bundle, lines->arena);
        if (failing && !bundle->count)
            value_push(reader->failures, describe_failure(bundle, named, failing, lines->arena));
        for (size_t j = 0; j < bundle->count; j++) {
            Value *line = describe_line(reader, &bundle->lines[j], named, lines->arena);
            value_put(line, "failing", failing);
            value_push(lines, line);
        }
    }
    arena_free(reader->scratch);
    return ok;
}

static bool add_chosen_lines(Reader *reader, Store *store, Value *lines, Error *error) {
    Patterns *patterns = reader->choice.patterns;
    Value *ids = value_list(lines->arena);
    Case named;
    for (const char *key = "";;) {
        if (!store_next_key(store, lines->arena, &key, &named, error)) return false;
        if (!key) break;
        bool matches;
        if (!patterns_match_method(patterns, named.class_name, named.method, &matches, error)) return false;
        matches |= patterns_match_id(patterns, named.id);
        matches |= patterns_match_id(patterns, key) || !patterns_count(patterns);
        if (matches && !add_lines(reader, store, key, &named, lines, error)) return false;
        value_push_text(ids, named.id);
    }
    const Value *unused = patterns_first_unused(patterns);
    if (!unused) return true;
    Nearest nearest = {.wanted = unused->text};
    for (size_t i = 0; i < ids->length; i++) nearest_offer(&nearest, value_at(ids, i)->text);
    fail_input(error, "\"%s\" names no case of any stored run", unused->text);
    return nearest_hint(&nearest, error);
}

static bool choose_runs(Reader *reader, Store *store, Arena *arena, Error *error) {
    size_t stored_count = 0;
    if (!store_read_runs(store, reader->choice.runs, arena, &reader->runs, &stored_count, error)) return false;
    for (size_t i = 0; i < stored_count; i++) {
        Run run = reader->runs[i];
        /* A bisection's runs are pairs of old commits, and no part of a line. */
        if (value_get(run.labels, "bisect") && !value_get(reader->choice.runs.labels, "bisect")) continue;
        reader->runs[reader->run_count++] = run;
        if (run.row > reader->last_row) reader->last_row = run.row;
    }
    order_runs(reader->runs, reader->run_count, reader->choice.order);
    return true;
}

const Value *history_read(Store *store, HistoryChoice choice, Arena *arena, Error *error) {
    Reader reader = {
        .choice = choice, .texts = value_map(arena), .derived_keys = value_map(arena), .failures = value_list(arena)};
    if (!choose_runs(&reader, store, arena, error)) return NULL;
    reader.steps = (StepFinder){reader.runs, reader.run_count, value_map(arena)};
    reader.positions = arena_allocate(arena, (size_t)(reader.last_row + 1) * sizeof *reader.positions);
    reader.settings = arena_allocate(arena, reader.run_count * sizeof *reader.settings);
    Value *history = value_map(arena), *runs = value_list(arena), *lines = value_list(arena);
    for (size_t i = 0; i < reader.run_count; i++) {
        const Run *run = &reader.runs[i];
        reader.positions[run->row] = i + 1;
        if (!run->has_points && !points_derive(store, run, keep_derived_point, &reader, error)) return NULL;
        value_push(runs, history_run_to_value(arena, run));
    }
    value_put(history, "runs", runs);
    value_put(history, "lines", lines);
    value_put(history, "failures", reader.failures);
    return add_chosen_lines(&reader, store, lines, error) ? history : NULL;
}
