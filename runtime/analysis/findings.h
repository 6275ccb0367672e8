/* What the comparisons of one result have found so far. The paired, unpaired and history comparisons all add to it. */
#pragma once
#include "analysis/judged.h"
#include "model/comparison.h"

typedef struct {
    Arena *arena;
    Comparison *comparisons;
    size_t count;
    Gap *gaps;
    size_t gap_count;
    bool lacks_verdict;   /* `fail_on` asked for a verdict, and nothing at all could be compared */
    bool has_lost_breach; /* it failed its gate against a baseline that is no longer at hand */
    Value *run_warnings;
    Value *case_warnings; /* a list for each case that has any, by its row */
} Findings;

/* These two copy the texts, other than those of the subject, which must be in the findings' arena already. */
void findings_add(Findings *findings, Comparison comparison);
void findings_add_gap(Findings *findings, Gap gap);

/* Adds a gap for each metric that the rules name and the tree lacks. One list may serve cases with unlike metrics, so
   findings_drop_excused_gaps takes it back if any case has had a verdict on that metric. */
void findings_add_named_gaps(Findings *findings, const CaseTree *tree, JudgedMetrics judged);
void findings_drop_excused_gaps(Findings *findings);

bool findings_have(const Findings *findings, Verdict verdict);
bool findings_await_pairs(const Findings *findings); /* some comparison is inconclusive, and more could settle it */
bool findings_have_gated_verdict(const Findings *findings); /* on a case that has a `fail_on` */

/* The list of what the comparisons have to say about a case. It outlives the case, which is read a tree at a time. */
Value *findings_warnings_of(Findings *findings, const Case *member);
void findings_give_warnings(const Findings *findings, Case *member); /* adds that list to the case's own */

void findings_warn_of_no_verdict(Findings *findings);
