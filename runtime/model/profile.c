#include "model/profile.h"

#include <math.h>

#include "base/text.h"
#include "stats/summary.h"

static const char *const COVERAGE_NAMES[] = {"user_time", "cpu_time", "method_time", NULL};

Coverage coverage_from_name(const char *name) { return (Coverage)(text_index(name, COVERAGE_NAMES) + 1); }

double profile_mean_total(const Profile *profile) {
    return stats_sum(profile->totals, profile->trial_count) / (double)profile->trial_count;
}

static Value *function_to_value(Arena *arena, const FunctionCost *function, size_t trial_count) {
    Value *map = value_map(arena);
    value_put_text(map, "name", function->name);
    value_put_number(map, "self", function->self);
    value_put_number(map, "total", function->total);
    if (function->selves) value_put(map, "values", value_series(arena, function->selves, trial_count));
    return map;
}

Value *profile_to_value(Arena *arena, const Profile *profile) {
    Value *map = value_map(arena), *functions = value_list(arena);
    for (size_t i = 0; i < profile->function_count; i++)
        value_push(functions, function_to_value(arena, &profile->functions[i], profile->trial_count));
    value_put_text(map, "profiler", profile->profiler);
    value_put_text(map, "unit", profile->unit);
    value_put_text(map, "covers", profile->covers == COVERS_UNKNOWN ? NULL : COVERAGE_NAMES[profile->covers - 1]);
    value_put(map, "exact", value_flag(arena, profile->is_exact));
    value_put_text(map, "folded", profile->folded);
    value_put(map, "values", value_series(arena, profile->totals, profile->trial_count));
    value_put(map, "functions", functions);
    value_put(map, "flame", profile->flame);
    return map;
}

static size_t count_numbers(const Value *list) {
    return value_is(list, VALUE_SERIES) ? list->length : value_count(list);
}

/* An imported file may hold anything, and a cost that is no number is taken as none. */
static double *read_costs(Arena *arena, const Value *list, size_t count) {
    double *costs = arena_allocate(arena, count * sizeof *costs);
    for (size_t i = 0; i < count; i++) {
        if (list->kind == VALUE_SERIES) costs[i] = list->series[i];
        else if (value_is(value_at(list, i), VALUE_NUMBER)) costs[i] = value_at(list, i)->number;
        if (!isfinite(costs[i])) costs[i] = 0;
    }
    return costs;
}

const Profile *profile_from_value(Arena *arena, const Value *encoded) {
    size_t trial_count = count_numbers(value_get(encoded, "values"));
    if (!trial_count) return NULL;
    const Value *flame = value_get(encoded, "flame"), *functions = value_get(encoded, "functions");
    Profile *profile = arena_allocate(arena, sizeof *profile);
    *profile = (Profile){
        .profiler = value_get_text(encoded, "profiler"),
        .unit = value_get_text(encoded, "unit"),
        .covers = coverage_from_name(value_get_text(encoded, "covers")),
        .is_exact = value_get_flag(encoded, "exact", false),
        .trial_count = trial_count,
        .totals = read_costs(arena, value_get(encoded, "values"), trial_count),
        .flame = value_is(flame, VALUE_LIST) ? flame : value_list(arena),
        .folded = value_get_text(encoded, "folded"),
    };
    for (size_t i = 0; i < value_count(functions); i++) {
        const Value *function = value_at(functions, i), *selves = value_get(function, "values");
        /* The row of the time that no sample explains has no values, and is derived again from the timed trials. */
        if (count_numbers(selves) != trial_count || !value_get(function, "name")) continue;
        *ARENA_APPEND(arena, profile->functions, profile->function_count) = (FunctionCost){
            .name = value_to_text(arena, value_get(function, "name")),
            .self = value_get_number(function, "self", 0),
            .total = value_get_number(function, "total", 0),
            .selves = read_costs(arena, selves, trial_count),
        };
    }
    return profile;
}

Value *causes_to_value(Arena *arena, Causes causes) {
    Value *list = value_list(arena);
    for (const Cause *cause = causes.items; cause < causes.items + causes.count; cause++) {
        Value *map = value_map(arena);
        value_put_text(map, "name", cause->name);
        value_put_number(map, "control", cause->control);
        value_put_number(map, "treatment", cause->treatment);
        value_put_text(map, "unit", cause->unit);
        value_put_number(map, "change", cause->treatment - cause->control);
        value_put_number(map, "low", cause->low);
        value_put_number(map, "high", cause->high);
        value_put_number(map, "share", cause->share);
        value_put(map, "sure", value_flag(arena, cause->is_sure));
        value_push(list, map);
    }
    return list;
}
