/* Finds the metrics of one attempt, after its clock has stopped. */
#pragma once
#include <sys/stat.h>

#include "engine/collector.h"
#include "engine/hooks.h"

typedef struct {
    const char *path; /* NULL for the trial's output */
    struct stat before;
    uint64_t ending; /* a hash of its last bytes then */
    const Metric **metrics;
    size_t metric_count;
    const Value **parsers;
    size_t parser_count;
    bool is_read;
} MetricFile;

typedef struct {
    Station *station;
    const Scene *scene;
    Collector *collector;
    const Stage *stage;
    const char *log, *errors; /* standard output and error */
    MetricFile *files;
    size_t file_count;
    const char *problem; /* the first */
    bool has_failed;     /* the command; its files may then be cut short */
} Harvest;

/* Before the attempt, with the members up to `log` set: notes how the files stand, to know a stale one later. */
void harvest_begin(Harvest *harvest);
/* A file that `before` has removed or emptied is new, even if it gets its old inode and its old lines again. */
void harvest_after_hook(Harvest *harvest);
bool harvest_reads_output(const Harvest *harvest);
/* Before the `after` hook, which may clear files away: reads the output and the files that are ready. */
void harvest_early(Harvest *harvest);
/* Reads what one step has just printed, with that step's own `parse`. */
void harvest_step(Harvest *harvest, const Step *step, Part printed);
/* After it, since it may also write some: reads the rest and makes the samples. Returns why the trial fails, or NULL.
 */
const char *harvest_finish(Harvest *harvest);
