/* What the statistical tests have in common, and the one rule that turns what any of them finds into a verdict. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef enum { VERDICT_INCONCLUSIVE, VERDICT_SAME, VERDICT_BETTER, VERDICT_WORSE, VERDICT_SUSPECT } Verdict;

/* How one metric is to be tested. It is fixed before any value is seen. */
typedef struct {
    double threshold;   /* the least change that matters, as a fraction: 0.02 */
    double comparisons; /* how many share the chance of a false alarm */
    size_t least, most; /* pairs; equal for a fixed number, which is one look */
    bool is_higher_better;
    bool is_exact;      /* it has no noise, so its medians are held against the threshold */
    double drift;       /* how far the machine may have moved between runs that were not paired, as a fraction */
    bool is_sequential; /* it bets on each pair, and so may look often; otherwise it has ranks, at looks that double */
} Design;

/* What a test has found out about a change. When it is zeroed, nothing is known. */
typedef struct {
    double worsening;        /* the estimate of the change, which is below zero for an improvement */
    double threshold;        /* on the same scale */
    bool is_sure;            /* noise cannot explain the change */
    bool is_negligible;      /* the change, if there is one, surely lies inside the threshold */
    bool needs_confirmation; /* only a single run shows the change */
} Evidence;

/* A test's answer. */
typedef struct {
    Evidence evidence;
    size_t pairs;              /* at the look that decided; for a history, the runs in its window */
    double ratio, low, high;   /* treatment over control; NaN where unbounded, or where the control is not above 0 */
    double control, treatment; /* medians */
    double more_pairs;         /* roughly what would settle an inconclusive one; NaN if that cannot be told */
    double p_value;            /* of a test that is not paired; NaN where there was none */
    double drift;              /* that a change between runs had to clear; NaN where none was allowed for */
    bool is_of_mean;           /* the ratio is that of the means, which is surely worse than the typical one */
} Estimate;

/* Evidence of which nothing is sure yet. `shift` is the treatment less the control, on the scale of `threshold`. */
Evidence evidence_of_shift(double shift, double threshold, const Design *design);
bool evidence_reaches_threshold(Evidence evidence);

Verdict verdict_of(Evidence evidence);
const char *verdict_name(Verdict verdict);
