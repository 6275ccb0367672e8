/* Runs a plan: a thread for each device, trials in order, each in the store before the next starts. */
#pragma once
#include "analysis/result.h"
#include "engine/worker.h"

typedef struct {
    Recorder recorder;
    ProgressMeter meter;
    Worker *workers;
    size_t worker_count;
} Engine;

/* Finds the devices, stores the run or takes it up again, and gives each device its cases. The engine lives in the
   configuration's arena. NULL on failure, and there is then nothing to report. */
Engine *engine_open(const RunConfig *config, Error *error);
/* Runs the trials and closes the run. False if the store has failed, but `result` has what was finished even then. */
bool engine_run(Engine *engine, Result *result, Error *error);
