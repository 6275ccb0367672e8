/* The instruments around one attempt. They are Lua files, and tare.internal.instruments calls them in turn. */
#pragma once
#include "engine/step.h"

/* The names of the instruments that the device and the settings switch on. Both are lists. */
typedef struct {
    const Value *beside_timing; /* these stand around the timed attempt */
    const Value *disturbing;    /* each of these needs an attempt of its own */
} InstrumentChoice;

bool instruments_choose(DeviceSession *session, const PlannedCase *planned, Arena *arena, InstrumentChoice *choice,
                        Error *error);
/* Whether an instrument that has had so many attempts of its own in this trial wants another. */
bool instrument_wants_attempt(DeviceSession *session, const Value *name, const PlannedCase *planned, int trial_number,
                              int attempts_so_far, Arena *arena);

/* Set the members up to `usual_seconds`, and zero the rest. Warnings and failures of the instruments go to `trial`. */
typedef struct {
    DeviceSession *session;
    const StepContext *context;
    Trial *trial;
    bool is_timed, is_in_duet;
    double usual_seconds;
    const Value *handle; /* by which Lua knows this attempt; NULL if no instrument has begun */
    bool wraps;          /* some instrument changes the commands */
    bool reads_counters;
    double slowdown;      /* by which they may stretch the command's time */
    Value *readings;      /* a list of the records that they have given, or NULL */
    const Value *profile; /* what a profiler has said of its files, or NULL */
} Instruments;

void instruments_before(Instruments *instruments, const Value *names, const PlannedCase *planned, const char *log);
/* Lets each of them change the words of a timed step's command. False if one has failed. */
bool instruments_wrap(Instruments *instruments, const Step *step, Command *command);
/* It must follow instruments_before, however the attempt went. `total` is of the timed steps. */
void instruments_after(Instruments *instruments, const Outcome *total);
