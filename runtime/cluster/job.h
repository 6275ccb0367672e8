/* One job of a batch. It runs the same engine as any run, on a store in memory, and appends every change to a journal.
 */
#pragma once
#include "cluster/batch.h"

/* `directory` is the job's own folder in the batch. `config` brings the arena, Lua and the listener. Gives false on a
   failure, and after an interrupt, since the journal then does not say that the job is done. */
bool job_run(const Batch *batch, const char *directory, const PlanExtensions *lua, RunConfig config, Error *error);
