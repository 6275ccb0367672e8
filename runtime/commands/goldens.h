/* Finds the golden runs that a plan's checks name: stored runs, or result files beside the recipe. */
#pragma once
#include "commands/invocation.h"
#include "plan/plan.h"

/* What golden_read gives for each, by the text of `against`. It refuses a golden run that is missing, or lacks a case
   or a metric that is to be checked. NULL on failure. */
const Value *goldens_load(Invocation *invocation, const Plan *plan);
