/* Runs a plan: a thread for each device, trials in order, each in the store before the next starts. */
#pragma once
#include "engine/extensions.h"
#include "store/store.h"

typedef struct {
    const char *subject, *device; /* a case id or a class; `device` is NULL where there is only one */
    const char *stage;            /* "setup", "warm-up", "trial" or "teardown" */
    int number, count;            /* of the warm-up or trial */
    bool is_new;                  /* the subject has just begun */
    int64_t done, total;          /* warm-ups and trials of the whole run */
    double seconds_left;          /* NaN until something has finished */
} Progress;

/* Those who follow a run. Calls come from any of the engine's threads, one at a time, and never during a trial of
   the device that they tell of, except that `progress` is repeated a few times a second. */
typedef struct {
    void *context;
    void (*progress)(const Progress *progress);
    void (*on_start)(void *context, const Value *run);
    void (*on_trial)(void *context, const Value *trial, const Value *subject); /* any of these may be NULL */
    void (*on_case)(void *context, const Value *subject);
} Audience;

typedef struct {
    Arena *arena;
    const Plan *plan;
    Store *store;
    Run *run; /* one that has a row is resumed */
    bool fails_fast;
    bool detaches;               /* it leaves a cluster's jobs to run, and does not wait for them */
    const char *share, *journal; /* of a cluster's job: its folder, and the file that it appends to */
    EngineExtensions lua;
    Audience audience;
} Job;

/* Sets the run's status. False if the hardware or the store failed; the run has a row if there is anything to report.
 */
bool engine_run(const Job *job, Error *error);
