/* Verdicts between runs that were not paired. These set a run's `comparisons` and `fails_on_verdict`, and add to its
   warnings, without storing any of it. */
#pragma once
#include "store/store.h"

/* Finds the runs that two references name, and gives the treatment. `fails_on_worse` stands in for `fail_on`. */
bool stored_compare(Store *store, const char *control, const char *treatment, bool fails_on_worse, Arena *arena,
                    Run *run, Error *error);
