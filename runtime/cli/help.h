/* What --help prints. */
#pragma once
#include "commands/invocation.h"

extern const char EXIT_CODES_HELP[];

/* Both return the exit code. `commands` ends in NULL. */
int help_print_overview(const Subcommand *const *commands, Invocation *invocation);
int help_print_command(const Subcommand *command, Invocation *invocation);
