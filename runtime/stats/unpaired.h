/* Tests between runs that were not paired. docs/reference/stored-runs.md has the methods. Of a Design, these read the
   threshold, the direction, `is_exact` and the drift. Every value is finite, and every count is above 0. */
#pragma once
#include "stats/verdict.h"

enum { LEAST_RUNS_A_SIDE = 5, LEAST_TRIALS_A_SIDE = 4 };

/* Mann-Whitney, with the Hodges-Lehmann shift, on the trials of two runs. Only a change past the drift is sure. */
Estimate stats_two_runs(const double *control, size_t control_count, const double *treatment, size_t treatment_count,
                        const Design *design);
/* The same on many runs, each reduced to one number. A change inside the drift is not sure until stats_holm says so. */
Estimate stats_unpaired(const double *control, size_t control_count, const double *treatment, size_t treatment_count,
                        const Design *design);
/* Marks as sure those of a suite's estimates that are significant after Holm's correction. */
void stats_holm(Estimate *const *estimates, size_t count);

/* The newest run against a history, which has the oldest first. Unless the metric is exact, an improvement is never
   sure, and a worsening inside the drift needs confirmation. */
Estimate stats_newest(const double *history, size_t count, double newest, const Design *design);
