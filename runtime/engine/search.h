/* Finds the largest whole value at which a case passes, by doubling and then halving. It runs nothing itself. */
#pragma once
#include "engine/recorder.h"
#include "engine/scheduler.h"
#include "metrics/builder.h"

/* Runs a task's trials to their end, or to its first failure. */
typedef struct {
    void *context;
    void (*run)(void *context, Task *task);
} TryRunner;

/* Adds the tries to the run, and gives the search's own trial. A resumed search passes through its stored tries again.
   NULL if the run is stopping. The tries and the trial live in `arena`. */
TrialBuilder *search_run(Recorder *recorder, const Task *task, TryRunner runner, Arena *arena);
