/* From the words of a command line to an invocation's flags and words. */
#pragma once
#include "commands/invocation.h"

bool flags_parse(const Subcommand *command, const char *const *arguments, Invocation *invocation);
