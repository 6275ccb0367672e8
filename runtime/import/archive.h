/* An archive of runs is a tar file of a workspace that holds only those runs, with their logs and files. So it has the
   store's format, and one from an older tare is migrated as a workspace is. */
#pragma once
#include "store/store.h"

/* The end of `path` says how it is compressed. The file appears whole or not at all. */
bool runs_archive_write(Store *store, const Run *runs, size_t count, const char *path, Error *error);

typedef struct {
    size_t stored_count, known_count;
    const char *last_id; /* of the runs that the store has now, or NULL */
} ArchiveTally;

bool is_runs_archive(const char *path);
/* Adds the runs that the store lacks, or has with fewer trials, and counts them into `tally`. */
bool runs_archive_read(const char *path, Store *store, Arena *arena, ArchiveTally *tally, Error *error);
