/* Comparisons between the sides of one run, whose trials ran in pairs. */
#pragma once
#include "analysis/findings.h"

/* What the sides of one comparison share: their group and their device. */
const char *paired_group_key(Arena *arena, const Case *side);

/* Holds an analysed treatment against the analysed control of its group, which is NULL if the run has none. */
void paired_compare(const CaseTree *control, const CaseTree *treatment, Findings *findings);
/* Whether `fail_on` is owed a verdict by these two. It is not if either failed, or is still to finish. */
bool paired_owes_verdict(const CaseTree *control, const CaseTree *treatment);
void paired_warn_of_failed_control(const CaseTree *control, Findings *findings);
