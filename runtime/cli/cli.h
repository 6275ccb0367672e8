/* The command line. Each command is a table from which both the parser and the help are made. The commands that Lua
   has too are in commands/, and the others are here, one to a file. */
#pragma once
#include "commands/commands.h"
#include "script/script.h"

extern const Subcommand TIME_COMMAND, LIST_COMMAND, INIT_COMMAND, RUNS_COMMAND, LOGS_COMMAND, HISTORY_COMMAND,
    LUA_COMMAND, COMPAT_COMMAND, GC_COMMAND, DOCTOR_COMMAND, BISECT_COMMAND, RESEND_COMMAND, DEVICES_COMMAND,
    JOB_COMMAND, DESCRIBE_COMMAND, RM_COMMAND, EDIT_COMMAND, EXPORT_COMMAND, RECOVER_COMMAND;
extern const Subcommand *const COMMANDS[]; /* ends in NULL */

CommandRunner cli_run;

static inline Script *invocation_script(const Invocation *invocation) { return invocation->lua.context; }
