/* What a run adds to the history: one figure for each metric of each case. They are stored when the run is closed, so
   that a history reads no trials. */
#pragma once
#include "analysis/result.h"
#include "store/history.h"

/* Builds the result of a run that has just ended, and stores its points and its final status. `result` is filled in
   even on failure, so that what was measured can still be reported. */
bool run_close(Store *store, Run *run, ResultOptions options, Arena *arena, Result *result, Error *error);

/* Works a run's points out from its trials, for one that is live or was killed. The texts last for the visit. */
typedef void KeyedPointVisitor(void *context, const char *key, const Point *point);
bool points_derive(Store *store, const Run *run, KeyedPointVisitor *visit, void *context, Error *error);
