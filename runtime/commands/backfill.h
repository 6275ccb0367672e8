/* `run --commits`: a run of each commit of a range that has none yet. */
#pragma once
#include "commands/invocation.h"
#include "recipe/recipe.h"

/* `words` are the command's as they were given, the recipe's path among them. Returns the exit code. */
int run_commits(Invocation *invocation, const Recipe *recipe, const Value *words);
