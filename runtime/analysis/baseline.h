/* Comparisons of a run with the history of its --baseline. */
#pragma once
#include "analysis/findings.h"
#include "store/store.h"

/* Notes in a new run's environment which run `reference` names now, since it may name another later. */
bool baseline_choose(Store *store, const char *reference, Arena *arena, Run *run, Error *error);
/* Holds a stored run against that history. It adds nothing for a run that has no baseline. */
bool baseline_compare(Store *store, const Run *run, Findings *findings, Error *error);
