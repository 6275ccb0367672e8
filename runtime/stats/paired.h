/* The comparison of randomised pairs by signed ranks, at several looks. docs/statistics.md has the method. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef enum { VERDICT_INCONCLUSIVE, VERDICT_SAME, VERDICT_BETTER, VERDICT_WORSE, VERDICT_SUSPECT } Verdict;

typedef struct {
    double threshold;   /* the least change that matters, as a share: 0.02 */
    double comparisons; /* how many share the chance of a false alarm */
    size_t least, most; /* pairs; equal for a fixed number, which is one look */
    bool is_higher_better;
    bool is_exact; /* it has no noise, so its medians are held against the threshold */
} Design;

typedef struct {
    Verdict verdict;
    size_t pairs;              /* at the look that gave the verdict */
    double ratio, low, high;   /* treatment over control; NaN where unbounded, or where the control is not above 0 */
    double control, treatment; /* medians */
    double more_pairs;         /* roughly what would settle an inconclusive one; NaN if that cannot be told */
} Finding;

const char *verdict_name(Verdict verdict);
size_t design_next_look(const Design *design, size_t pairs); /* the first beyond `pairs`, or the last of all */

size_t design_fewest_pairs(const Design *design); /* below which no change, however large, can be sure */

/* The first verdict that a look gives. `is_final` says that no pair will follow, so that the next look is taken early.
   The values are finite, and `count` is above 0. */
Finding stats_paired(const double *control, const double *treatment, size_t count, const Design *design, bool is_final);
