/* Lines up the two sides of a comparison: their cases by name, and their trials by number. */
#pragma once
#include "model/case.h"

/* The cases of one side, to be found by what they are called on every side alike. */
typedef struct {
    const CaseTree *tree;
    Names names;
    const Case **cases;
    int *passed; /* the numbers of the parent's trials that passed, in order */
    size_t passed_count;
} Side;

/* The values of the trials that have the same number on both sides. */
typedef struct {
    double *control, *treatment;
    size_t count;
} Pairs;

Side side_new(Arena *arena, const CaseTree *analysed);
/* The case of `side` that corresponds to a member of the other side, or NULL. */
const Case *side_counterpart(Arena *arena, const Side *side, const Side *other, const Case *member);

/* Those in which both sides passed, in the treatment's unit. There are none if the units are of unlike things. */
Pairs pairs_of_metric(Arena *arena, const Side *control, const MetricSummary *control_metric, const Side *treatment,
                      const MetricSummary *treatment_metric);
/* The number of failed attempts in each trial that both sides have finished. */
Pairs pairs_of_failures(Arena *arena, const Case *control, const Case *treatment);
