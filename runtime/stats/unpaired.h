/* Verdicts on whole runs, each reduced to one finite number. docs/stored-runs.md has the methods. Of a Design, these
   read the threshold, the direction and `is_exact`. Every count is above 0. */
#pragma once
#include "stats/paired.h"

enum { LEAST_RUNS_A_SIDE = 5 };

/* Mann-Whitney, with the Hodges-Lehmann shift. *chance is its p-value, or NaN where there is no test. A `better` or
   `worse` that comes with a chance stands only if stats_holm lets it. */
Finding stats_unpaired(const double *control, size_t control_count, const double *treatment, size_t treatment_count,
                       const Design *design, double *chance);
/* The largest of a suite's chances that Holm's method calls significant, or -1. Sorts them; none is NaN. */
double stats_holm(double *chances, size_t count);

/* The newest run against a history, which has the oldest first. It is never `better` or `worse` unless it is exact.
   `pairs` is the number of runs in the window that it was held against. */
Finding stats_newest(const double *history, size_t count, double newest, const Design *design);
