/* Runs a plan, stores it and reports it: what `run` and `time` have in common. */
#pragma once
#include "cli/command.h"

extern const Flag RUNNING_FLAGS[];

/* Each returns the exit code. */
int run_recipe(Invocation *invocation, const Recipe *recipe, const Value *patterns, double start_seconds);
int resume_run(Invocation *invocation, const char *reference, const char *recipe_path);
