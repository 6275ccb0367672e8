/* One metric of one case, held against a control; and what ought to have been, but could not be. */
#pragma once
#include "model/case.h"
#include "stats/verdict.h"

typedef enum {
    COMPARISON_PAIRED,   /* the sides of one run, trial by trial */
    COMPARISON_UNPAIRED, /* stored runs against other stored runs */
    COMPARISON_HISTORY,  /* the newest run against those before it */
} ComparisonKind;

/* What the gate needs to know of a treatment's case, once the case itself is gone from memory. */
typedef struct {
    const char *id, *class_name, *method, *device, *variant;
    const char *parent_id, *parent_method; /* NULL unless it is a child */
    bool gates;
    FailOn fail_on; /* nothing, unless it gates */
} Subject;

typedef struct {
    ComparisonKind kind;
    Subject subject;
    const char *metric, *unit;
    Better better;
    double threshold;
    const char *control, *treatment;     /* what the two sides are called */
    const char *control_run;             /* the id of a stored control; of several, the newest */
    const char *control_commit;          /* of a stored run, if it has one */
    size_t control_runs, treatment_runs; /* unless it is paired */
    Estimate estimate;
    Causes causes;
    bool is_withheld; /* it is inconclusive for a reason that more pairs would not remove */
    bool is_accepted; /* it is worse, by no more than was accepted */
} Comparison;

/* A case, or one metric of it, that got no verdict. */
typedef struct {
    Subject subject;
    const char *metric; /* NULL for the whole case */
    const char *reason;
    bool is_new; /* the control has no such case, so nothing is missing */
    bool is_accepted;
    bool is_not_finite;      /* the treatment's series turned NaN, which fails any gate */
    bool is_of_named_metric; /* which this case lacks on both sides; that is no gap if another case has it */
} Gap;

/* The metric of the comparison that counts attempts which failed. */
#define FAILED_ATTEMPTS "failed_attempts"

Subject subject_of(Arena *arena, const CaseTree *tree, const Case *member); /* with copies of its texts */

Verdict comparison_verdict(const Comparison *comparison);
bool comparison_wants_causes(const Comparison *comparison); /* a profile may explain it */
bool comparison_fails_gate(const Comparison *comparison);
bool gap_fails_gate(const Gap *gap);

/* The shapes of docs/reference/results.md. */
Value *comparison_to_value(Arena *arena, const Comparison *comparison);
Value *gap_to_value(Arena *arena, const Gap *gap);
