/* Everything that the workers find goes through here: into the store, to the listener and, in a cluster's job, to the
   journal. Workers take turns under one lock, which spares each trial the two wake-ups of a thread for the store.
   A failure of the store stops the run, and is kept for the end, so no function here returns one. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "engine/config.h"

typedef enum {
    CHANGE_RUN_WARNING,   /* message */
    CHANGE_DEVICE_FACTS,  /* device, facts */
    CHANGE_ATTEMPT,       /* target, trials, trial_count */
    CHANGE_CASE_STATUS,   /* target, status, message, log */
    CHANGE_CASE_WARNING,  /* target, message */
    CHANGE_PLANNED,       /* target, planned */
    CHANGE_PROFILE,       /* target, profile */
    CHANGE_CASE_FINISHED, /* target */
} ChangeKind;

/* One thing that has happened in a run. Each kind uses the members that stand beside it above. */
typedef struct {
    ChangeKind kind;
    Case *target;
    const CaseTrial *trials; /* the target's, and then its children's */
    size_t trial_count;
    Status status;
    const char *message, *log, *device;
    const Value *facts;
    int planned;
    const Profile *profile;
} Change;

typedef struct {
    const void *context;
    bool (*append)(const void *context, const Change *change, Error *error); /* NULL outside a cluster's job */
} Journal;

typedef struct {
    const RunConfig *config;
    size_t device_count, case_copies; /* the second is how many devices run each case */
    bool has_earlier_trials;          /* the run is resumed */
    Journal journal;
    atomic_bool is_stopping; /* no further trial starts */
    atomic_bool has_failed, has_lost_device, is_detached;
    pthread_mutex_t lock; /* guards `error`, and the configuration's arena, store, run and listener */
    Error error;          /* the first */
} Recorder;

void recorder_apply(Recorder *recorder, Change change);
void recorder_flush(Recorder *recorder); /* before the store is used by any other way */
void recorder_warn(Recorder *recorder, const char *warning);
void recorder_set_status(Recorder *recorder, Case *target, Status status, const char *message, const char *log);
void recorder_add_phase(Recorder *recorder, const char *phase, double seconds);
void recorder_fail(Recorder *recorder, const Error *error); /* and stop the run */
bool recorder_should_stop(Recorder *recorder);

/* Where one thread has the store to itself, the changes between these two are one transaction. */
void recorder_begin_batch(Recorder *recorder);
void recorder_end_batch(Recorder *recorder);

/* The last attempt that the store has at one trial. Both members are zero if it has none. */
typedef struct {
    int attempt;
    Status status;
} LastAttempt;

LastAttempt recorder_last_attempt(Recorder *recorder, const Case *target, int number);
/* Stores a case that was not planned, unless the run had it before it was resumed. Sets its row. */
void recorder_add_case(Recorder *recorder, Case *added);
/* Reads a case's stored tree into one that has only its arena. False if the store has failed. */
bool recorder_read_case(Recorder *recorder, const Case *target, ReadDepth depth, CaseTree *tree);
bool recorder_analyse_case(Recorder *recorder, const Case *target, CaseTree *tree); /* the same, with its statuses */
double recorder_last_wall_time(Recorder *recorder, const Case *target);             /* in the history, or NaN */
const char *recorder_keep_text(Recorder *recorder, const char *text); /* a copy that outlasts every worker */

/* Whether the stored trials are enough: for a case by itself, and for the sides of a comparison. */
bool recorder_is_precise(Recorder *recorder, const Case *target, double precision);
bool recorder_has_verdicts(Recorder *recorder, const int64_t *rows, size_t count);
/* The names of those sides that have a comparison that is not `same`. */
Names recorder_changed_sides(Recorder *recorder, const int64_t *rows, size_t count, Arena *arena);
