/* One metric of one case, over the trials that count. The analysis derives these; they are never stored. */
#pragma once
#include "base/names.h"
#include "model/sample.h"
#include "stats/summary.h"

typedef struct {
    const char *name, *unit;
    Better better;
    Origin origin;
    const char *basis; /* how it was measured, where figures that were measured in another way are not comparable */
    bool is_exact;     /* its latest sample is */
    double *values;
    int *trial_numbers; /* the trial that each value came from */
    size_t count;
    bool has_gaps;  /* some value was left out */
    int not_finite; /* the trials in which its series has a NaN or an infinity */
    Value *texts;
    const Value *given_summary; /* another tool's, where it gave no values */
    Summary summary;
} MetricSummary;

/* When it is zeroed, it has no metrics. */
typedef struct {
    MetricSummary *items;
    size_t count;
    Names names;
    size_t trial_count; /* of the trials that count */
} MetricSummaries;

const MetricSummary *metrics_find(const MetricSummaries *metrics, const char *name);
void metric_add_value(Arena *arena, MetricSummary *metric, double value, int trial_number);
/* The figure that stands for the metric. NaN if it has no number, or is NULL. */
double metric_median(const MetricSummary *metric);
bool metric_has_number(const MetricSummary *metric);

/* The shapes of docs/reference/results.md. */
Value *metric_to_value(Arena *arena, const MetricSummary *metric);
void summary_add_to(Value *map, const Summary *summary); /* the map must have none of its fields */
