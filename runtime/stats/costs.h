/* Whether a function's cost differs between the sides, by Student's t over pairs of profiled trials. The trial is the
   unit: a function's share varies between trials far more than its number of samples would explain. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* The error that the treatment's costs have in common, where they were scaled by a ratio from other trials. */
typedef struct {
    double relative_error; /* 0 where they were not */
    size_t pairs;
} ScaleError;

typedef struct {
    double control, treatment; /* means */
    double low, high;          /* of their difference; NaN with a single pair */
} CostChange;

/* The intervals of `tests` functions all hold together 95% of the time. */
CostChange stats_cost_change(const double *control, const double *treatment, size_t pairs, ScaleError scale,
                             size_t tests);
/* How far from 0 Student's t lies with that chance, on either side. */
double student_bound(double chance, size_t freedom);
