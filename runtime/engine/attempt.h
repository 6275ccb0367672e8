/* One attempt at a trial, in five phases: prepare, start, wait, read and tidy. Each phase must follow the one before,
   however that went. Attempts that have probes of their own can be in flight on one device at the same time. */
#pragma once
#include "engine/class_instance.h"
#include "metrics/builder.h"

typedef enum {
    ATTEMPT_TIMED,
    ATTEMPT_WARM_UP,       /* nothing is read */
    ATTEMPT_OF_INSTRUMENT, /* only the instruments' readings are wanted, since they disturb the timing */
    ATTEMPT_PROFILED,      /* only its profile is wanted */
} AttemptPurpose;

typedef struct {
    AttemptPurpose purpose;
    ClassInstance *instance; /* which is set up */
    const PlannedCase *planned;
    int number;               /* of the trial; 0 in a warm-up */
    Probes *probes;           /* for its timed steps */
    const Value *instruments; /* a list of names, or NULL */
    size_t duet_size;         /* how many attempts share its CPU, itself included; 0 if it is not in a duet */
    double usual_seconds;     /* that a timed attempt has taken; 0 if that is not known */
    bool discards_output;     /* whatever its settings say */
} AttemptSpec;

typedef struct {
    TrialBuilder *builder; /* the attempt's trial is that of its own case */
    const Value *readings; /* the records that the instruments gave */
    const Value *profile;  /* a map with the `format` and the `files` of its profile, or NULL */
    const char *folder;    /* its output folder on the host */
    int64_t unread_bytes;  /* of output that no metric reads */
} AttemptResult;

typedef struct Attempt Attempt;

/* Makes its files, runs `before`, sends its inputs and starts the instruments. All of it lives in `arena`. */
Attempt *attempt_prepare(AttemptSpec spec, Arena *arena);
void attempt_start(Attempt *attempt); /* starts its next timed step, if it has one and has passed so far */
/* Waits for that step, and says whether another follows. */
bool attempt_finish_step(Attempt *attempt);
void attempt_wait(Attempt *attempt);          /* runs what is left of the steps, and fetches the outputs */
void attempt_read(Attempt *attempt);          /* stops the instruments, runs `after`, and makes the samples */
AttemptResult attempt_tidy(Attempt *attempt); /* keeps the files that hold something */

/* Takes one attempt, or the sides of a duet together, through all five. They start in the order given. */
void attempts_run(const AttemptSpec *specs, size_t count, Arena *arena, AttemptResult *results);
