/* Reads the store across runs, one case key at a time, and only as much as a history needs. */
#pragma once
#include "store/store.h"

/* The oldest first, by when they were measured: an import may be older than the runs stored before it.
   Only the row, id, name, time, labels, environment, devices and variants are filled in. */
bool store_read_timeline(Store *store, Arena *arena, Run **runs, size_t *count, Error *error);

/* Moves *key, which starts as "", to the next case key, or to NULL after the last. `named` gets the id, class and
   method of the last case stored with it. */
bool store_next_key(Store *store, Arena *arena, const char **key, Case *named, Error *error);

/* The case has its device, its variant and the numbers of its trials that count. It lives in `arena` for the visit. */
typedef void MeasuredVisitor(void *context, int64_t run_row, Case *subject, Arena *arena);
bool store_each_measured(Store *store, const char *key, MeasuredVisitor *visit, void *context, Error *error);
