/* The instruments around one attempt. They are Lua files, and tare.internal.instruments calls them in turn. */
#pragma once
#include "engine/step.h"

/* The names of the instruments that the device and the settings switch on. Both are lists. */
typedef struct {
    const Value *beside_timing; /* these stand around the timed attempt */
    const Value *disturbing;    /* each of these needs an attempt of its own */
} InstrumentChoice;

bool instruments_choose(DeviceSession *session, const Settings *settings, Arena *arena, InstrumentChoice *choice,
                        Error *error);

/* Set the first three members, and zero the rest. Warnings and failures of the instruments go to `trial`. */
typedef struct {
    DeviceSession *session;
    const StepContext *context;
    Trial *trial;
    const Value *handle; /* by which Lua knows this attempt; NULL if no instrument has begun */
    bool wraps;          /* some instrument changes the commands */
    Value *readings;     /* a list of the records that they have given, or NULL */
} Instruments;

void instruments_before(Instruments *instruments, const Value *names, const PlannedCase *planned, const char *log);
/* Lets each of them change the words of a timed step's command. False if one has failed. */
bool instruments_wrap(Instruments *instruments, const Step *step, Command *command);
void instruments_after(Instruments *instruments); /* it must follow instruments_before, however the attempt went */
