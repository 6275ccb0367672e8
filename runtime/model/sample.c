#include "model/sample.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

static const char *const ORIGIN_NAMES[] = {"process", "method", "benchmark", "instrument", NULL};

const char *better_name(Better better) {
    if (better == BETTER_UNKNOWN) return NULL;
    return better == BETTER_HIGHER ? "higher" : "lower";
}

Better better_from_name(const char *name) {
    if (!name) return BETTER_UNKNOWN;
    return strcasecmp(name, "higher") == 0 ? BETTER_HIGHER : BETTER_LOWER;
}

const char *origin_name(Origin origin) { return origin == ORIGIN_UNKNOWN ? NULL : ORIGIN_NAMES[origin - 1]; }
Origin origin_from_name(const char *name) { return (Origin)(text_index(name, ORIGIN_NAMES) + 1); }

const char *process_metric_unit(const char *metric) {
    if (text_index(metric, (const char *[]){WALL_TIME, USER_TIME, SYSTEM_TIME, NULL}) >= 0) return "s";
    if (text_equal(metric, PEAK_MEMORY)) return "B";
    return NULL;
}

Origin origin_of_metric(const char *metric) {
    if (process_metric_unit(metric)) return ORIGIN_PROCESS;
    if (text_equal(metric, METHOD_TIME)) return ORIGIN_METHOD;
    return ORIGIN_BENCHMARK;
}

bool metric_answers_to(const char *metric, const char *name) {
    if (text_equal(metric, name)) return true;
    return text_equal(metric, DUET_TIME) && (text_equal(name, WALL_TIME) || text_equal(name, METHOD_TIME));
}

Sample sample_new(const char *metric, const char *unit, Better better, Origin origin, double value) {
    return (Sample){
        .metric = metric, .unit = unit, .better = better, .origin = origin, .value = value, .min = NAN, .max = NAN};
}

double summary_centre(const Value *summary) {
    return value_get_number(summary, "mean", value_get_number(summary, "median", NAN));
}

const Value *summary_convert(Arena *arena, const Value *summary, const char *from, const char *to) {
    Value *converted = value_map(arena);
    for (size_t i = 0; i < value_count(summary); i++) {
        const char *name = value_key_at(summary, i)->text;
        double figure = value_get_number(summary, name, NAN);
        if (strcmp(name, "n") != 0) units_convert(&figure, from, to);
        if (!isnan(figure)) value_put_number(converted, name, figure);
    }
    return converted;
}

static const double *convert_series(Arena *arena, const Sample *sample, const char *unit) {
    double *converted = arena_allocate(arena, sample->series_count * sizeof *converted);
    for (size_t i = 0; i < sample->series_count; i++) {
        converted[i] = sample->series[i];
        units_convert(&converted[i], sample->unit, unit);
    }
    return converted;
}

bool sample_convert(Arena *arena, Sample *sample, const char *unit) {
    if (text_equal(sample->unit, unit)) return true;
    if (!units_convert(&sample->value, sample->unit, unit)) return false;
    units_convert(&sample->min, sample->unit, unit);
    units_convert(&sample->max, sample->unit, unit);
    if (sample->summary) sample->summary = summary_convert(arena, sample->summary, sample->unit, unit);
    if (sample->series) sample->series = convert_series(arena, sample, unit);
    sample->unit = unit;
    return true;
}

Value *sample_to_value(Arena *arena, const Sample *sample, SampleDefaults defaults) {
    Value *map = value_map(arena);
    if (sample->text) value_add_text_field(map, "text", sample->text);
    if (sample->summary) value_add_field(map, "summary", sample->summary);
    if (!isnan(sample->value) || !map->length) value_add_number_field(map, "value", sample->value);
    if (sample->basis) value_add_text_field(map, "basis", sample->basis);
    if (sample->is_exact) value_add_field(map, "exact", value_flag(arena, true));
    if (sample->is_not_finite) value_add_field(map, "not_finite", value_flag(arena, true));
    if (!isnan(sample->min)) value_add_number_field(map, "min", sample->min);
    if (!isnan(sample->max)) value_add_number_field(map, "max", sample->max);
    if (sample->series) value_add_field(map, "series", value_series(arena, sample->series, sample->series_count));
    if (sample->steps) value_add_field(map, "steps", value_series(arena, sample->steps, sample->series_count));
    /* Lua cannot tell a null from an absent key, so a sample that alone has no unit has an empty one. */
    if (!text_equal(sample->unit, defaults.unit)) value_add_text_field(map, "unit", sample->unit ? sample->unit : "");
    if (sample->better != defaults.better) value_add_text_field(map, "better", better_name(sample->better));
    if (sample->origin != defaults.origin) value_add_text_field(map, "origin", origin_name(sample->origin));
    return map;
}

/* JSON writes a number that is not finite as null. */
static const double *read_numbers(Arena *arena, const Value *list, size_t count) {
    if (!list) return NULL;
    double *numbers = arena_allocate(arena, count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = value_is(value_at(list, i), VALUE_NUMBER) ? value_at(list, i)->number : NAN;
    return numbers;
}

Sample sample_from_value(Arena *arena, const char *metric, const Value *encoded) {
    size_t series_count = value_count(value_get(encoded, "series"));
    return (Sample){
        .metric = metric,
        .unit = value_get_text(encoded, "unit"),
        .better = better_from_name(value_get_text(encoded, "better")),
        .origin = origin_from_name(value_get_text(encoded, "origin")),
        .value = value_get_number(encoded, "value", NAN),
        .text = value_get_text(encoded, "text"),
        .summary = value_get(encoded, "summary"),
        .basis = value_get_text(encoded, "basis"),
        .is_exact = value_get_flag(encoded, "exact", false),
        .is_not_finite = value_get_flag(encoded, "not_finite", false),
        .min = value_get_number(encoded, "min", NAN),
        .max = value_get_number(encoded, "max", NAN),
        .series = read_numbers(arena, value_get(encoded, "series"), series_count),
        .steps = read_numbers(arena, value_get(encoded, "steps"), series_count),
        .series_count = series_count,
    };
}
