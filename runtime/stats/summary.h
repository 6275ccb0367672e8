/* Descriptions of a set of finite numbers. A figure that needs more numbers than there are is NaN. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t count;
    double mean, median, min, max;
    double stddev; /* of a sample: over n - 1 */
    double mad;    /* the median distance from the median, unscaled */
    double p5, p25, p75, p90, p95, p99;
    double median_low, median_high; /* holds the true median 95% of the time or more; from six numbers */
} Summary;

Summary stats_summary(const double *values, size_t count);
double stats_sum(const double *values, size_t count);
void stats_sort(double *values, size_t count);
/* Linear between neighbours, as in NumPy and R by default. `fraction` is from 0 to 1. */
double stats_quantile(const double *sorted, size_t count, double fraction);

typedef enum {
    REDUCE_MEAN,
    REDUCE_GEOMEAN,
    REDUCE_SUM,
    REDUCE_FIRST,
    REDUCE_LAST,
    REDUCE_COUNT,
    REDUCE_QUANTILE
} ReduceKind;

/* A way to make one number of several. Zeroed, it is the mean. */
typedef struct {
    ReduceKind kind;
    double fraction;
} Reduction;

extern const char *const REDUCTION_NAMES[]; /* ends in NULL; any `pN` from p0 to p100 is accepted too */

bool reduction_parse(const char *name, Reduction *reduction);
double stats_reduce(const double *values, size_t count, Reduction reduction);
