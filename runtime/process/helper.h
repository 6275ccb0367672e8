/* Helper programs, such as git. Each runs under a probe, so it times out, obeys Ctrl-C and cannot outlive tare. */
#pragma once
#include "base/value.h"
#include "process/probe.h"

typedef struct {
    Outcome outcome;
    const Value *output, *errors; /* what it printed, as text */
} Captured;

/* Runs `command` with `input` (or NULL) as its standard input and captures both outputs, up to 256 MiB each.
   Every failure is told by the outcome. */
Captured helper_run(Command command, const Value *input, Arena *arena);
