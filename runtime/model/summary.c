#include "model/summary.h"

#include <math.h>

const MetricSummary *metrics_find(const MetricSummaries *metrics, const char *name) {
    size_t position = names_find(metrics->names, name);
    return position == NOT_FOUND ? NULL : &metrics->items[position];
}

void metric_add_value(Arena *arena, MetricSummary *metric, double value, int trial_number) {
    metric->trial_numbers = arena_grow(arena, metric->trial_numbers, metric->count, sizeof *metric->trial_numbers);
    metric->trial_numbers[metric->count] = trial_number;
    *ARENA_APPEND(arena, metric->values, metric->count) = value;
}

double metric_median(const MetricSummary *metric) {
    if (!metric) return NAN;
    if (metric->count) return metric->summary.median;
    return value_get_number(metric->given_summary, "median", summary_centre(metric->given_summary));
}

bool metric_has_number(const MetricSummary *metric) { return isfinite(metric_median(metric)); }

void summary_add_to(Value *map, const Summary *summary) {
    const struct {
        const char *name;
        double figure;
    } figures[] = {
        {"n", (double)summary->count},
        {"mean", summary->mean},
        {"median", summary->median},
        {"min", summary->min},
        {"max", summary->max},
        {"stddev", summary->stddev},
        {"mad", summary->mad},
        {"p5", summary->p5},
        {"p25", summary->p25},
        {"p75", summary->p75},
        {"p90", summary->p90},
        {"p95", summary->p95},
        {"p99", summary->p99},
        {"median_low", summary->median_low},
        {"median_high", summary->median_high},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) value_add_number_field(map, figures[i].name, figures[i].figure);
}

Value *metric_to_value(Arena *arena, const MetricSummary *metric) {
    Value *map = value_map(arena);
    value_add_text_field(map, "unit", metric->unit);
    value_add_text_field(map, "better", better_name(metric->better));
    value_add_text_field(map, "origin", origin_name(metric->origin));
    if (metric->basis) value_add_text_field(map, "basis", metric->basis);
    if (metric->not_finite) value_add_number_field(map, "not_finite", metric->not_finite);
    value_add_field(map, "values", value_series(arena, metric->values, metric->count));
    summary_add_to(map, &metric->summary);
    if (!metric->count && metric->given_summary) map = value_overlay(arena, map, metric->given_summary);
    if (metric->texts->length) value_put(map, "texts", metric->texts);
    if (metric->texts->length && !metric->count) value_put_number(map, "n", (double)metric->texts->length);
    return map;
}
