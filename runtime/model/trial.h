/* A trial is one measured run of a case. A trial that is tried again has one of these for each attempt. */
#pragma once
#include "model/status.h"
#include "model/summary.h"

enum { NO_EXIT_CODE = -1 };

typedef struct {
    int number, attempt; /* from 1 */
    int64_t started;     /* microseconds since 1970; 0 if unknown */
    Status status;
    int exit_code;
    const char *signal, *message, *log;
    Value *files, *warnings; /* lists of texts; in a trial from the store, an empty one is NULL */
    Sample *samples;
    size_t sample_count;
    bool is_outdated; /* it is a child's, and comes from an attempt that its parent has repeated */
} Trial;

const Sample *trial_sample(const Trial *trial, const char *metric); /* NULL if it has none */
void trial_add_sample(Arena *arena, Trial *trial, Sample sample);
/* Only the first thing to go wrong is reported, so this leaves a trial alone that is not `ok`. */
void trial_fail_once(Trial *trial, Status status, const char *message);
/* Whether a store has this attempt, given the last that it has of the trial. An interrupted one gives way to it. */
bool trial_is_stored(const Trial *trial, int last_attempt, Status last_status);
/* Gives an origin to each sample that came without one: from an import, or from a store of version 1. */
void trial_infer_origins(Trial *trial, const char *device_kind);

/* The shape of docs/reference/results.md. A sample leaves out the unit, direction and origin that its metric in
   `metrics` has. Where `metrics` has no such metric, or is NULL, the sample stands by itself. It borrows from the
   trial. */
Value *trial_to_value(Arena *arena, const Trial *trial, const MetricSummaries *metrics);
/* Reads one that was written without metrics. The trial borrows from `encoded`. */
Trial trial_from_value(Arena *arena, const Value *encoded);
