/* What follows from one case's own trials: summaries, checks, warnings and a status. None of it is stored. */
#pragma once
#include "model/case.h"
#include "model/run.h"

/* Fills in the metrics, status, message and warnings of each case of the tree. */
void case_tree_analyse(const Run *run, CaseTree *tree);
/* What an analysed tree means for its run: STATUS_OK, STATUS_FAILED or STATUS_ERROR. */
Status case_tree_run_status(const CaseTree *tree);
/* Whether the numbers of one of an analysed tree's cases may be compared: neither it nor its parent has failed. */
bool case_is_usable(const CaseTree *tree, const Case *member);
/* The same for pairs, where those of a case's trials that passed count even if others did not. */
bool case_can_be_paired(const CaseTree *tree, const Case *member);
