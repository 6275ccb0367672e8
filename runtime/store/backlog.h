/* Storing attempts. A transaction takes a sixth as long as the shortest trials do, and for an attempt with hundreds of
   children it writes megabytes. So such an attempt is only appended to its run's backlog, a file that
   survives kill -9, and the records go into the database in batches. Whoever opens the store first takes in the
   backlogs that are waiting, so no reader misses a trial. Taking a record in twice does no harm. */
#pragma once
#include "store/store.h"

/* Stores all of the trials or none. The first is the scheduled case's, and the others are its children's, whose rows
   are set. The run must be held. */
bool store_add_attempt(Store *store, const Run *run, const CaseTrial *trials, size_t count, Error *error);
/* Whether the run's folder holds trials that the database may lack. */
bool store_has_backlog(const Store *store, const Run *run, Arena *arena);
bool store_backlog_is_due(const Store *store);
/* Takes in what this store has deferred. That must come before it reads the run. */
bool store_flush_backlog(Store *store, Error *error);
