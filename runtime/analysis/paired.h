/* Comparisons between the sides of one run, whose trials ran in pairs. */
#pragma once
#include "analysis/findings.h"
#include "model/run.h"

/* A treatment and the control of its group, both analysed. */
typedef struct {
    const Run *run;
    const CaseTree *control; /* NULL if the run has none */
    const CaseTree *treatment;
    size_t idle_treatments; /* of the run: those that cannot be compared, and so take no share of the 5% */
} PairedSides;

/* What the sides of one comparison share: their group and their device. */
const char *paired_group_key(Arena *arena, const Case *side);

/* Adds the comparisons, and a gap for whatever gets none. False if there is no comparison. */
bool paired_compare(const PairedSides *sides, Findings *findings);
/* Whether it is an error, under these cases' `fail_on`, for the run to end without any verdict. It is not if either
   has failed or is still to finish, or if `missing` is there to speak for them. */
bool paired_needs_verdict(const PairedSides *sides);
void paired_warn_of_failed_control(const CaseTree *control, Findings *findings);
