/* A class on one device: its set-up and teardown, and the hooks around its trials. They run under probes of their
   own, so what they start lives on, unmeasured, until teardown. */
#pragma once
#include "engine/station.h"

/* How a list of steps went. */
typedef struct {
    Status status;
    const char *message;
} Fate;

Fate outcome_fate(const Outcome *outcome, const Command *command, Arena *arena);

/* Runs steps until one fails, and then adds what that one printed to `failure_log`, if there is one. */
Fate hook_run(Station *station, Stage *stage, const Scene *scene, Steps steps, const char *name,
              const char *failure_log);
void stage_set_up(Station *station, Stage *stage);
void stage_tear_down(Station *station, Stage *stage); /* also after a failed set-up or an interrupt */

/* A scheduler that ends a job signals all its processes, so a command may die of it, or stop early and exit 0, before
 * tare hears of it. In a cluster's job this waits a moment to hear, and longer after a failure. */
bool job_is_being_ended(const Station *station, Status status);
