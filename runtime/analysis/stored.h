/* Verdicts between runs that were not paired. These set a run's `comparisons`, `fails_on_verdict` and `lacks_verdict`,
   and add to its warnings, without storing any of it. */
#pragma once
#include "store/store.h"

/* Finds the runs that two references name, and gives the treatment. `fails_on_worse` stands in for `fail_on`. */
bool stored_compare(Store *store, const char *control, const char *treatment, bool fails_on_worse, Arena *arena,
                    Run *run, Error *error);

/* Notes in a new run's environment which run `reference` names now. */
bool stored_set_baseline(Store *store, const char *reference, Arena *arena, Run *run, Error *error);
/* Holds a stored run against the history of its baseline, if it has one and has finished. */
bool stored_judge_by_baseline(Store *store, Arena *arena, Run *run, Error *error);
