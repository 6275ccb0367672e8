/* Which reporters a command runs: those of -r, or else the recipe's, or else the table. */
#pragma once
#include "cli/command.h"

extern const Flag REPORTER_FLAGS[];

/* Splits one -O into the reporter's name and the option's, and gives its value. NULL on failure. */
const Value *read_option(Invocation *invocation, const char *target, const char *text, const char **name,
                         const char **key);
/* Loads them, so that a mistake shows before anything runs. `recipe` may be NULL. */
bool load_reporters(Invocation *invocation, const Recipe *recipe, Audience *audience);
