/* What a run adds to the history: one figure for each metric of each case. Stored, so that a history reads no trials.
 */
#pragma once
#include "store/history.h"

/* Stores the run's last state, with its points. */
bool points_close_run(Store *store, const Run *run, Error *error);
/* The same for a run that has none yet, whose status is found in the same pass. */
bool points_close_import(Store *store, Run *run, Error *error);

/* Works a run's points out from its trials, for one that is live or was killed. The texts last for the visit. */
typedef bool KeyedPointVisitor(void *context, const char *key, const Point *point, Error *error);
bool points_derive(Store *store, const Run *run, KeyedPointVisitor *visit, void *context, Error *error);
