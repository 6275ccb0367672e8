/* A transaction takes a sixth as long as the shortest trials do. So such a trial is only appended to its run's backlog,
   a file of JSON lines that survives kill -9, and the lines go into the database in batches. Whoever opens the store
   first takes in the backlogs that are waiting, so no reader misses a trial. Taking a line in twice does no harm. */
#pragma once
#include "store/store.h"

/* False, with nothing done, if the trial is not one for the backlog or cannot be appended. The run must be held. */
bool store_defer_trial(Store *store, const Run *run, const Case *subject, const Trial *trial);
bool store_backlog_is_due(const Store *store);
/* Takes in what this store has deferred. That must come before it reads the run. */
bool store_flush_backlog(Store *store, Error *error);
