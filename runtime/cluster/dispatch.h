/* The work of a cluster's thread: it has the kind submit a batch of jobs, merges their journals, and sees them end. */
#pragma once
#include "engine/worker.h"

void dispatch_run(Worker *worker);
