/* The probes that run one command together: one on most devices, and one on each worker of a slice. These workers are
   machines, as a TPU's are, and not the engine's threads. */
#pragma once
#include "process/probe.h"

typedef struct {
    Probe **items; /* by worker */
    size_t count;
} ProbeGroup;

typedef enum { EXIT_CODE_COUNTS, EXIT_CODE_IGNORED } ExitCodeRule;

typedef struct {
    /* The first worker's, or that of the one that failed, with the longest wall time and the largest peak of all. */
    Outcome outcome;
    size_t failed_worker; /* 0 also if none has failed */
} GroupOutcome;

void probe_group_start(ProbeGroup group, const Command *command);
bool probe_group_has_ended(ProbeGroup group, double seconds); /* on any worker; waits about that long at most */
double probe_group_ask_memory(ProbeGroup group);              /* the largest, or NaN */
void probe_group_cancel(ProbeGroup group);
/* Waits for all the workers. The first failure ends the others, which might otherwise wait for it for ever. */
GroupOutcome probe_group_finish(ProbeGroup group, ExitCodeRule rule, Arena *arena);
