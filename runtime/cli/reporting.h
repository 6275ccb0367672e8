/* Which reporters a command runs: those of -r, or else the recipe's, or else the table. */
#pragma once
#include "cli/command.h"

extern const Flag REPORTER_FLAGS[];

/* Loads them, so that a mistake shows before anything runs. `recipe` may be NULL. */
bool load_reporters(Invocation *invocation, const Recipe *recipe, Audience *audience);
