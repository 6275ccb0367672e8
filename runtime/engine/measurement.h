/* All that one try at a trial takes: the timed attempt, and then one for each instrument that would disturb it. */
#pragma once
#include "engine/attempt.h"

/* `number` is 0 for a warm-up. The trial is that of the builder's own case, and all of it lives in `arena`. */
TrialBuilder *measure_trial(ClassInstance *instance, const PlannedCase *planned, int number, Arena *arena);
