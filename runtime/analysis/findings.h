/* What the comparisons of one result have found so far. The paired, unpaired and history comparisons all add to it. */
#pragma once
#include "model/case.h"
#include "model/comparison.h"

/* What the gated comparisons come to. */
typedef struct {
    size_t compared, worse;
    bool lacks_verdict; /* `fail_on` asked for a verdict, and nothing could be compared */
} Gate;

typedef struct {
    Arena *arena;
    Comparison *comparisons;
    size_t count;
    Gate gate;
    Value *run_warnings;
    Value *case_warnings; /* a list for each case that has any, by its row */
} Findings;

/* Keeps a copy of the comparison, and counts it towards the gate. */
void findings_add(Findings *findings, Comparison comparison);
bool findings_have(const Findings *findings, Verdict verdict);

/* The list of what the comparisons have to say about a case. It outlives the case, which is read a tree at a time. */
Value *findings_warnings_of(Findings *findings, const Case *member);
void findings_give_warnings(const Findings *findings, Case *member); /* adds that list to the case's own */

void findings_warn_of_no_verdict(Findings *findings);
