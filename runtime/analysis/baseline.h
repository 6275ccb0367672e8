/* Comparisons of a run with the history of its --baseline. */
#pragma once
#include "analysis/findings.h"
#include "store/store.h"

/* Notes in a new run's environment which run `reference` names now, since it may name another later. */
bool baseline_choose(Store *store, const char *reference, Arena *arena, Run *run, Error *error);
/* Verdicts are derived, and the baseline may be removed or left behind. So a run remembers that it failed its gate. */
void baseline_note_gate(Run *run, bool has_failed);
bool baseline_failed_gate(const Value *environment);
/* Holds a stored run against that history. It adds nothing for a run that has no baseline. With `needs_verdict`, a
   baseline that is gone is an error. */
bool baseline_compare(Store *store, const Run *run, bool needs_verdict, Findings *findings, Error *error);
