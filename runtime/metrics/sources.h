/* Reads metrics out of files, into a trial. */
#pragma once
#include "metrics/builder.h"
#include "scan/input.h"

/* Reads the `match` metrics of the list in one pass over each part, and its `json` metrics from the first that has
 * them. */
bool sources_read(TrialBuilder *builder, const Part *parts, size_t part_count, const Metric *const *metrics,
                  size_t count, Error *error);
/* Reads a file of records, one a line. Goes on after a bad line, and gives the first. */
bool sources_read_records(TrialBuilder *builder, const char *path, const char *name, Error *error);
