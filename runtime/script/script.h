/* Lua, as the rest of tare sees it. No other folder includes lua.h. */
#pragma once
#include "commands/invocation.h"

typedef struct Script Script; /* one Lua state, for one thread at a time */

/* Runs a whole command line for `tare.system.command`: `recipe` stands in for a file. Returns the exit code, and the id
   of the run if there was one. */
typedef int CommandRunner(const char *const *arguments, const Value *recipe, Arena *arena, const char **run_id);

/* Without `run_command` the state is for use within a run, and cannot start another. */
Script *script_open(const char *workspace, CommandRunner *run_command);
void script_close(Script *script); /* accepts NULL */
/* Users' modules are looked for in this folder, and then on TARE_PATH. */
void script_set_directory(Script *script, const char *directory);

/* Calls a function of a module with arguments that end in NULL, and gives its first result. NULL on failure.
   If Lua blames a key of `subject`, which may be NULL, the error has that key's place. */
const Value *script_call(Script *script, const char *module, const char *function, const Value *const *arguments,
                         const Value *subject, Arena *arena, Error *error);
/* Runs a file, or `code` if that is given, with `arguments` as `...` and `arg`. Returns the exit code. */
int script_run(Script *script, const char *path, const char *code, const char *const *arguments);

CommandExtensions script_extensions(Script *script);
/* Completes the invocation, and runs the command with a Lua state of its own. Returns the exit code. */
int script_run_command(const Subcommand *command, Invocation *invocation, CommandRunner *run_command);
