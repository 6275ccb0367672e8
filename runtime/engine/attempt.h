/* One attempt at a trial: its hooks, its timed steps, its samples and its files. */
#pragma once
#include "engine/collector.h"
#include "engine/hooks.h"

/* The attempt's trial is that of the collector's first group. `number` is 0 for a warm-up. All lives in `arena`. */
Collector *attempt_run(Station *station, Stage *stage, const PlannedCase *planned, int number, Arena *arena);
