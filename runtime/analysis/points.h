/* What a run adds to the history: one figure for each metric of each case. Stored, so that a history reads no trials.
 */
#pragma once
#include "analysis/analysis.h"
#include "store/history.h"

/* Ending a run takes these two: the first tallies it and stores its points, and the second stores its last state. */
bool points_tally_run(Store *store, Run *run, Tally *tally, Error *error);
bool points_close_run(Store *store, const Run *run, Error *error);

/* Works a run's points out from its trials, for one that is live or was killed. The texts last for the visit. */
typedef bool KeyedPointVisitor(void *context, const char *key, const Point *point, Error *error);
bool points_derive(Store *store, const Run *run, KeyedPointVisitor *visit, void *context, Error *error);
