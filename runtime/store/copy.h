/* Copies a run from one store to another, as an archive of runs needs in both directions. */
#pragma once
#include "store/store.h"

/* Copies all that the database holds of the run but its plan, so the copy cannot be resumed. Its folder is not copied.
 */
bool store_copy_run(Store *source, const Run *run, Store *target, Error *error);
bool store_count_trials(Store *store, const char *run_id, int64_t *count, Error *error);
