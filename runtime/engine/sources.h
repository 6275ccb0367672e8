/* Reads metrics out of files, into a collector. Messages call the file `name`. */
#pragma once
#include "engine/collector.h"

/* Reads the `match` metrics of the list in one pass, and then its `json` metrics. */
bool sources_read(Collector *collector, const char *path, const char *name, const Metric *const *metrics, size_t count,
                  Error *error);
/* Reads a file of records, one a line. Goes on after a bad line, and gives the first. */
bool sources_read_records(Collector *collector, const char *path, const char *name, Error *error);
