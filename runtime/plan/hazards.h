/* Commands that run, but not as their author would think. */
#pragma once
#include "plan/plan.h"

/* A list of warnings: of values that a second shell reads as code, and of work that leaves the measured tree. */
Value *plan_hazards(Arena *arena, const Plan *plan);
