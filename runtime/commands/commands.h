/* The commands that give a result. The command line and Lua's `tare` module both call these. */
#pragma once
#include "commands/invocation.h"

extern const Subcommand RUN_COMMAND, IMPORT_COMMAND, REPORT_COMMAND, COMPARE_COMMAND;
