/* Runs a plan, stores it and reports it: what `run` and `time` have in common. */
#pragma once
#include "commands/invocation.h"

extern const Flag RUNNING_FLAGS[];

/* Each returns the exit code. `start_seconds` is when the command began, for the run's phases. */
int run_recipe(Invocation *invocation, const Recipe *recipe, const Value *patterns, double start_seconds);
int resume_run(Invocation *invocation, const char *reference, const char *recipe_path);

void warn_of_pending(Store *store, Arena *arena); /* uploads and clean-ups that no live tare is seeing to */
