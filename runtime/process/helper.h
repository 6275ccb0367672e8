/* Helper programs, such as git. Each runs under a probe, so it times out, obeys Ctrl-C and cannot outlive tare. */
#pragma once
#include "base/value.h"
#include "process/probe.h"
#include "process/scratch.h"

typedef struct {
    Outcome outcome;
    const Value *output, *errors; /* what it printed, as text */
} Captured;

/* Runs `command` with `input` (or NULL) as its standard input and captures both outputs, up to 256 MiB each.
   Every failure is told by the outcome. */
Captured helper_run(Command command, const Value *input, Arena *arena);

/* The same in two halves. Start with a zeroed one, and finish or close it. */
typedef struct {
    Probe *probe; /* NULL if it could not start */
    Scratch input, output, errors;
    Error error;
} Helper;

void helper_start(Helper *helper, Command command, const Value *input);
const Value *helper_printed(const Scratch *scratch, Arena *arena); /* so far */
Captured helper_finish(Helper *helper, Arena *arena);              /* waits for its end */
void helper_close(Helper *helper);                                 /* ends it; also after a finish */
