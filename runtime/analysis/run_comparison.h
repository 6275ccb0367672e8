/* The figures of stored runs, lined up by the cases and metrics of one treatment, for unpaired.c and baseline.c. */
#pragma once
#include "analysis/findings.h"
#include "plan/pattern.h"
#include "store/store.h"

/* The runs that a reference stands for, the oldest first and the one that it names last. */
typedef struct {
    const char *name;
    const char *label, *label_value; /* if the reference selects by a label */
    Run *runs;
    size_t count;
} RunSet;

typedef struct {
    double *values;
    size_t count;
} TrialValues;

/* One judged metric of the treatment, over all the runs of both sets. */
typedef struct {
    const char *metric, *unit, *basis;
    Better better;
    Design design;
    double *control, *treatment;                  /* a median for each run of that set; NaN where the run has none */
    size_t control_count, treatment_count;        /* the runs that the estimate rests on */
    TrialValues control_trials, treatment_trials; /* only where each set is one run */
    bool repeats;                                 /* it is an exact reading in every run so far */
    bool is_expected;                             /* of the control: it is named, or is an instrument's */
    bool has_unlike_unit, has_unlike_basis;       /* in some run */
    Estimate estimate;
} MetricHistory;

/* One case of the treatment. */
typedef struct {
    Subject subject;
    const char *name; /* for warnings */
    Status status;
    bool is_parent, expects_failure, names_its_metrics;
    bool is_in_control, has_failed_in_control; /* in the run that the control names */
    bool awaits_control;                       /* that run has no numbers for it, and an earlier one may */
    Names reported;                            /* its metrics that have a number */
    const Profile *profile;                    /* of the treatment, or NULL */
    Causes causes;                             /* against the run that the control names */
    const Value *settings;                     /* that an imported file gave, or NULL */
    MetricHistory *metrics;
    size_t metric_count;
} ComparedCase;

/* Set the members up to `patterns`, and zero the rest. */
typedef struct {
    Store *store;
    Findings *findings;
    ComparisonKind kind;
    const Run *run; /* the treatment, whose cases and rules are followed */
    RunSet control, treatment;
    const Value *overrides; /* keys of `compare` that take the place of the cases' own, or NULL */
    Patterns *patterns;     /* that choose the cases; NULL for all */
    Names keys;             /* of `cases` */
    Names undirected;       /* the benchmarks' metrics that have no `better`, and so no verdict */
    ComparedCase *cases;
    size_t case_count;
} RunComparison;

RunSet run_set_of_one(Arena *arena, const char *reference, Run *run); /* `reference` is what found the run */
bool run_set_add_earlier(Store *store, RunSet *set, Arena *arena, Error *error);

/* Fills in the medians, and warns of whatever else differs between the runs. */
bool run_comparison_read(RunComparison *comparison, Error *error);
/* One broken run must not open the gate, so a label stands for the last run in which each case passed. */
bool run_comparison_fill_control(RunComparison *comparison, Error *error);
/* Moves the numbers to the front, in their order, and counts them. */
size_t medians_close_gaps(double *medians, size_t count);
