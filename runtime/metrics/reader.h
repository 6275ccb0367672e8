/* Finds the metrics of one attempt in its output, its files and its records, after its clock has stopped. */
#pragma once
#include <sys/stat.h>

#include "metrics/builder.h"
#include "metrics/extensions.h"
#include "plan/context.h"

/* A file, or the attempt's output, with all that is to be read from it. */
typedef struct {
    const char *path; /* NULL for the output */
    const Metric **metrics;
    size_t metric_count;
    const Value **parsers;
    size_t parser_count;
    struct stat before;   /* how it stood before the attempt */
    uint64_t before_hash; /* of its last bytes then */
    bool is_read;
} MetricFile;

/* Copies a file of a remote device to the host. An absent one is no failure. */
typedef struct {
    void *context;
    bool (*pull)(void *context, const char *from, const char *to, Arena *arena, Error *error);
} FilePuller;

/* Set the members up to `setup_ended`, and zero the rest. */
typedef struct {
    TrialBuilder *builder;
    const StepContext *context;
    const MetricExtensions *lua;
    Interpreter *interpreter;
    FilePuller puller;
    int64_t run_started, setup_started, setup_ended; /* microseconds since 1970, to tell who wrote a file */
    MetricFile *files;
    size_t file_count;
    int pulled_count;
    bool is_partial;     /* the command has failed, so its files may be cut short */
    const char *problem; /* the first reason why the trial must fail */
} MetricReader;

/* Before the attempt: lists the files and notes how they stand, so that a stale one can be known later. */
void metric_reader_begin(MetricReader *reader);
/* After the `before` hook: a file that it has removed or emptied is new, even if it gets its old lines again. */
void metric_reader_note_cleared_files(MetricReader *reader);
bool metric_reader_reads_output(const MetricReader *reader);

/* Reads what one step has just printed, with that step's own `parse`. */
void metric_reader_read_step(MetricReader *reader, const Step *step, Part printed);
/* Before the `after` hook, which may clear files away: reads the output, and the files that are ready. */
void metric_reader_read_early(MetricReader *reader, const char *output_path, const char *errors_path);
/* After that hook, which may also write files: reads the rest, adds the instruments' `readings`, and makes the samples.
 */
void metric_reader_finish(MetricReader *reader, const Value *readings);
