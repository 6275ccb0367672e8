/* What a run is given, and who follows it. */
#pragma once
#include "engine/extensions.h"
#include "store/store.h"

typedef struct {
    const char *subject, *device; /* a case id or a class; `device` is NULL where there is only one */
    const char *activity;         /* such as "setup", "warm-up" or "trial" */
    int number, count;            /* of the warm-up or trial */
    bool is_new;                  /* the subject has just begun */
    int64_t done, total;          /* warm-ups and trials of the whole run */
    double seconds_left;          /* NaN until something has finished */
} Progress;

/* Calls come from any of the engine's threads, one at a time, and never during a trial of the device that they tell
   of, except that `progress` is repeated a few times a second. All but `progress` may be NULL. */
typedef struct {
    void *context;
    void (*progress)(const Progress *progress);
    void (*on_start)(void *context, const Value *run);
    void (*on_trial)(void *context, const Value *trial, const Value *owner);
    void (*on_case)(void *context, const Value *finished);
} Listener;

/* What one job of a cluster knows of the run that it is a part of. */
typedef struct {
    size_t case_copies;       /* how many of the run's devices run each case */
    const Value *instruments; /* the names of those that the cluster's kind switches on in its jobs */
} JobConfig;

typedef struct Worker Worker;

typedef struct {
    Arena *arena;
    const Plan *plan;
    Store *store;
    Run *run;             /* one that has a row is resumed */
    const Value *goldens; /* for golden_attach; NULL where the cases are stored already, or are not to be checked */
    bool fails_fast;
    bool detaches; /* it leaves a cluster's jobs to run, and does not wait for them */
    EngineExtensions lua;
    Listener listener;
    void (*drive_cluster)(Worker *worker); /* stands in for the trials of a device that is a cluster */
    const JobConfig *job;                  /* NULL unless this tare is itself a cluster's job */
} RunConfig;
