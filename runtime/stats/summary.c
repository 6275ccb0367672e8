#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

const char *const REDUCTION_NAMES[] = {"mean", "geomean", "sum", "first", "last", "count",
                                       "min",  "median",  "max", "p99",   NULL};

/* Neumaier's sum: what each addition rounds away is kept and added at the end. */
static double scaled_sum(const double *values, size_t count, double scale) {
    double sum = 0, lost = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i] * scale, next = sum + value;
        lost += fabs(sum) >= fabs(value) ? (sum - next) + value : (value - next) + sum;
        sum = next;
    }
    return sum + lost;
}

double stats_sum(const double *values, size_t count) { return scaled_sum(values, count, 1); }

static double mean_of(const double *values, size_t count) {
    size_t equal = 1;
    while (equal < count && values[equal] == values[0]) equal++;
    if (equal == count) return values[0]; /* (0.1 + 0.1 + 0.1) / 3 is not 0.1 */
    double sum = stats_sum(values, count);
    return isfinite(sum) ? sum / (double)count : scaled_sum(values, count, 1 / (double)count);
}

static int by_size(const void *left, const void *right) {
    double first = *(const double *)left, second = *(const double *)right;
    return (first > second) - (first < second);
}

static void sort_by_insertion(double *values, size_t count) {
    for (size_t i = 1; i < count; i++) {
        double value = values[i];
        size_t place = i;
        for (; place && values[place - 1] > value; place--) values[place] = values[place - 1];
        values[place] = value;
    }
}

/* Most cases have a handful of trials, where qsort's calls cost more than the sorting. */
void stats_sort(double *values, size_t count) {
    enum { FEW = 16 };
    if (count <= FEW) sort_by_insertion(values, count);
    else qsort(values, count, sizeof *values, by_size);
}

static double *sorted_copy(const double *values, size_t count) {
    double *sorted = memcpy(allocate(count * sizeof *sorted), values, count * sizeof *sorted);
    stats_sort(sorted, count);
    return sorted;
}

double stats_quantile(const double *sorted, size_t count, double fraction) {
    if (!count) return NAN;
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    double share = position - (double)below;
    if (share == 0) return sorted[below];
    if (share == 0.5) return sorted[below] / 2 + sorted[below + 1] / 2;
    return sorted[below] + (sorted[below + 1] - sorted[below]) * share;
}

/* The number of values below the true median is binomial. Returns the largest k with P(fewer than k) <= 2.5%:
   the k-th value from each end bounds the median. */
static size_t median_rank(size_t count) {
    double log_chance = -(double)count * M_LN2, tail = 0;
    size_t rank = 0;
    while ((tail += exp(log_chance)) <= 0.025) {
        rank++;
        log_chance += log((double)(count - rank + 1) / (double)rank);
    }
    return rank;
}

Summary stats_summary(const double *values, size_t count) {
    Summary summary = {count, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    if (!count) return summary;
    double *work = sorted_copy(values, count);
    summary.mean = mean_of(values, count);
    summary.min = work[0];
    summary.max = work[count - 1];
    summary.median = stats_quantile(work, count, 0.5);
    summary.p5 = stats_quantile(work, count, 0.05);
    summary.p25 = stats_quantile(work, count, 0.25);
    summary.p75 = stats_quantile(work, count, 0.75);
    summary.p90 = stats_quantile(work, count, 0.90);
    summary.p95 = stats_quantile(work, count, 0.95);
    summary.p99 = stats_quantile(work, count, 0.99);
    size_t rank = median_rank(count);
    if (rank) {
        summary.median_low = work[rank - 1];
        summary.median_high = work[count - rank];
    }
    for (size_t i = 0; i < count; i++) work[i] = fabs(values[i] - summary.median);
    stats_sort(work, count);
    summary.mad = stats_quantile(work, count, 0.5);
    for (size_t i = 0; i < count; i++) work[i] = (values[i] - summary.mean) * (values[i] - summary.mean);
    if (count > 1) summary.stddev = sqrt(stats_sum(work, count) / (double)(count - 1));
    free(work);
    return summary;
}

/* A zero makes it zero, and a negative value NaN. */
static double geomean_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += log(values[i]);
    return count == 1 && values[0] > 0 ? values[0] : exp(sum / (double)count);
}

bool reduction_parse(const char *name, Reduction *reduction) {
    double percent;
    if (name[0] == 'p' && number_parse(name + 1, &percent) && percent >= 0 && percent <= 100) {
        *reduction = (Reduction){REDUCE_QUANTILE, percent / 100};
        return true;
    }
    int index = text_index(name, REDUCTION_NAMES);
    if (index < 0) return false;
    if (index < REDUCE_QUANTILE) *reduction = (Reduction){(ReduceKind)index, 0};
    else *reduction = (Reduction){REDUCE_QUANTILE, (index - REDUCE_QUANTILE) / 2.0}; /* min, median, max */
    return true;
}

double stats_reduce(const double *values, size_t count, Reduction reduction) {
    if (reduction.kind == REDUCE_COUNT) return (double)count;
    if (!count) return NAN;
    switch (reduction.kind) {
    case REDUCE_MEAN: return mean_of(values, count);
    case REDUCE_GEOMEAN: return geomean_of(values, count);
    case REDUCE_SUM: return stats_sum(values, count);
    case REDUCE_FIRST: return values[0];
    case REDUCE_LAST: return values[count - 1];
    default: break;
    }
    double *sorted = sorted_copy(values, count);
    double quantile = stats_quantile(sorted, count, reduction.fraction);
    free(sorted);
    return quantile;
}
