/* One metric of one case, held against a control. */
#pragma once
#include "base/value.h"
#include "stats/verdict.h"

typedef enum {
    COMPARISON_PAIRED,   /* the sides of one run, trial by trial */
    COMPARISON_UNPAIRED, /* stored runs against other stored runs */
    COMPARISON_HISTORY,  /* the newest run against those before it */
} ComparisonKind;

typedef struct {
    ComparisonKind kind;
    const char *case_id, *device, *variant; /* of the treatment */
    const char *metric, *unit;
    const char *control, *treatment;     /* what the two sides are called */
    size_t control_runs, treatment_runs; /* unless it is paired */
    Estimate estimate;
    bool is_gated; /* `fail_on` forbids it to come out worse */
} Comparison;

Verdict comparison_verdict(const Comparison *comparison);
Value *comparison_to_value(Arena *arena, const Comparison *comparison); /* the shape of docs/results.md */
