#include "analysis/history.h"

#include <math.h>

#include "analysis/points.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "stats/changepoints.h"

static const double SMALLEST_STEP = 0.02;

typedef struct {
    const Run *run; /* any of its runs: they agree on the name and the machine */
    const char *device, *variant, *metric, *unit, *basis;
    Better better;
    double *values; /* one for each chosen run, NaN where it has none */
} Line;

/* The lines of one case that differ only in metric, unit or basis. */
typedef struct {
    const char *setting;
    Line *lines;
    size_t count;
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
    Run *runs; /* the chosen ones, in time order */
    size_t run_count;
    size_t *positions; /* by row, from 1; 0 for a run that is not chosen */
    int64_t last_row;
    Setting *settings; /* by position */
    Value *texts;      /* as its keys */
    Value *derived_keys;
    Points *derived; /* for each of those keys, the points of the runs that have none stored */
    Arena *scratch;  /* holds the rest, which is of one case key */
    Bundle *bundles;
    size_t bundle_count;
} Reader;

/* A lasting copy, the same for equal texts. */
static const char *intern(Reader *reader, const char *text) {
    if (!text) return NULL;
    if (value_find(reader->texts, text) == SIZE_MAX) value_put(reader->texts, text, NULL);
    return value_key_at(reader->texts, value_find(reader->texts, text))->text;
}

static bool is_chosen(Arena *arena, const Run *run, const Value *labels) {
    for (size_t i = 0; i < labels->length; i++) {
        const Value *own = value_get(run->labels, value_key_at(labels, i)->text);
        if (!own || !text_equal(value_to_text(arena, own), value_at(labels, i)->text)) return false;
    }
    /* A bisection measures old commits out of order, which would read as steps. */
    return !value_get(run->labels, "bisect") || value_get(labels, "bisect");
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

/* Converts the point to its line's unit. A unit that converts to no line's starts a new one. */
static Line *line_for(Reader *reader, size_t position, Point *point) {
    const char *setting = setting_of(reader, position, point);
    Bundle *bundle = reader->bundles;
    while (bundle < reader->bundles + reader->bundle_count && bundle->setting != setting) bundle++;
    Arena *arena = reader->scratch;
    if (bundle == reader->bundles + reader->bundle_count) {
        bundle = ARENA_APPEND(arena, reader->bundles, reader->bundle_count);
        *bundle = (Bundle){.setting = setting};
    }
    for (size_t i = 0; i < bundle->count; i++) {
        Line *line = &bundle->lines[i];
        if (text_equal(line->metric, point->metric) && text_equal(line->basis, point->basis) &&
            units_convert_metric(line->metric, &point->value, point->unit, line->unit))
            return line;
    }
    Line *line = ARENA_APPEND(arena, bundle->lines, bundle->count);
    *line = (Line){.run = &reader->runs[position],
                   .device = intern(reader, point->device),
                   .variant = intern(reader, point->variant),
                   .metric = intern(reader, point->metric),
                   .unit = intern(reader, point->unit),
                   .basis = intern(reader, point->basis),
                   .values = arena_allocate(arena, reader->run_count * sizeof(double))};
    for (size_t i = 0; i < reader->run_count; i++) line->values[i] = NAN;
    return line;
}

static void add_point(Reader *reader, size_t position, Point point) {
    if (!wants_metric(reader->choice.metrics, point.metric)) return;
    if (run_is_against(&reader->runs[position])) {
        if (!text_equal(point.variant, WORKING_TREE)) return;
        point.variant = NULL;
    }
    Line *line = line_for(reader, position, &point);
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
                                                                 intern(reader, point->basis)};
}

static const Value *describe_run(Arena *arena, const Run *run) {
    Value *described = value_map(arena);
    value_put_text(described, "id", run->id);
    value_put(described, "started", value_get(run_to_value(arena, run), "started"));
    value_put_text(described, "commit", run_commit(run));
    value_put(described, "dirty",
              value_flag(arena, value_get_flag(value_get(run->environment, "git"), "dirty", false)));
    return described;
}

/* A step that has been found is sure, so only its direction is left to judge. NULL for a metric without one. */
static const char *verdict_of_step(const Line *line, double size) {
    if (line->better == BETTER_UNKNOWN) return NULL;
    Design design = {.is_higher_better = line->better == BETTER_HIGHER};
    Evidence evidence = evidence_of_shift(size, SMALLEST_STEP, &design);
    evidence.is_sure = true;
    return verdict_name(verdict_of(evidence));
}

static const Value *find_changes(const Reader *reader, const Line *line, Arena *arena) {
    Value *changes = value_list(arena);
    size_t count;
    const ChangePoint *points = stats_changepoints(reader->scratch, line->values, reader->run_count, &count);
    for (size_t i = 0; i < count; i++) {
        ChangePoint point = points[i];
        double size = (point.after - point.before) / fabs(point.before);
        if (fabs(size) < SMALLEST_STEP) continue;
        size_t previous = point.index - 1;
        while (isnan(line->values[previous])) previous--;
        Value *change = value_map(arena);
        value_put_number(change, "before", point.before);
        value_put_number(change, "after", point.after);
        value_put_number(change, "size", isfinite(size) ? size : NAN);
        value_put_text(change, "verdict", verdict_of_step(line, size));
        value_put(change, "from", describe_run(arena, &reader->runs[previous]));
        value_put(change, "to", describe_run(arena, &reader->runs[point.index]));
        value_push(changes, change);
    }
    return changes;
}

static const Value *describe_line(const Reader *reader, const Line *line, const char *id, Arena *arena) {
    size_t count = 0;
    for (size_t i = 0; i < reader->run_count; i++) count += !isnan(line->values[i]);
    double *values = arena_allocate(arena, 2 * count * sizeof *values), *positions = values + count;
    for (size_t i = 0, kept = 0; i < reader->run_count; i++) {
        if (isnan(line->values[i])) continue;
        positions[kept] = (double)i;
        values[kept++] = line->values[i];
    }
    Value *described = describe_setting(arena, line->run, line->device, line->variant);
    value_put_text(described, "case", id);
    value_put_text(described, "metric", line->metric);
    value_put_text(described, "unit", line->unit);
    if (line->basis) value_put_text(described, "basis", line->basis);
    value_put_text(described, "better", better_name(line->better));
    value_put(described, "values", value_series(arena, values, count));
    value_put(described, "runs", value_series(arena, positions, count));
    value_put(described, "changes", find_changes(reader, line, arena));
    return described;
}

static bool add_lines(Reader *reader, Store *store, const char *key, const char *id, Value *lines, Error *error) {
    reader->scratch = arena_new();
    reader->bundles = NULL;
    reader->bundle_count = 0;
    bool ok = store_each_point(store, key, add_stored_point, reader, error);
    size_t derived = value_find(reader->derived_keys, key);
    for (size_t i = 0; derived != SIZE_MAX && i < reader->derived[derived].count; i++) {
        Point point = reader->derived[derived].items[i];
        add_point(reader, reader->positions[point.run_row] - 1, point);
    }
    for (size_t i = 0; ok && i < reader->bundle_count; i++)
        for (size_t j = 0; j < reader->bundles[i].count; j++)
            value_push(lines, describe_line(reader, &reader->bundles[i].lines[j], id, lines->arena));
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
        if (matches && !add_lines(reader, store, key, named.id, lines, error)) return false;
        value_push_text(ids, named.id);
    }
    const Value *unused = patterns_first_unused(patterns);
    if (!unused) return true;
    Nearest nearest = {.wanted = unused->text};
    for (size_t i = 0; i < ids->length; i++) nearest_offer(&nearest, value_at(ids, i)->text);
    fail_input(error, "\"%s\" names no case of any stored run", unused->text);
    return nearest_hint(&nearest, error);
}

const Value *history_read(Store *store, HistoryChoice choice, Arena *arena, Error *error) {
    Reader reader = {.choice = choice, .texts = value_map(arena), .derived_keys = value_map(arena)};
    size_t stored_count = 0;
    if (!store_read_timeline(store, arena, &reader.runs, &stored_count, error)) return NULL;
    for (size_t i = 0; i < stored_count; i++)
        if (reader.runs[i].row > reader.last_row) reader.last_row = reader.runs[i].row;
    reader.positions = arena_allocate(arena, (size_t)(reader.last_row + 1) * sizeof *reader.positions);
    reader.settings = arena_allocate(arena, stored_count * sizeof *reader.settings);
    Value *history = value_map(arena), *runs = value_list(arena), *lines = value_list(arena);
    for (size_t i = 0; i < stored_count; i++) {
        Run run = reader.runs[i];
        if (!is_chosen(arena, &run, choice.labels)) continue;
        reader.runs[reader.run_count++] = run;
        reader.positions[run.row] = reader.run_count;
        if (!run.has_points && !points_derive(store, &run, keep_derived_point, &reader, error)) return NULL;
        value_push(runs, describe_run(arena, &run));
    }
    value_put(history, "runs", runs);
    value_put(history, "lines", lines);
    return add_chosen_lines(&reader, store, lines, error) ? history : NULL;
}
