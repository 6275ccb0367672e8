/* Lua, as the rest of tare sees it. No other folder includes lua.h. */
#pragma once
#include "engine/engine.h"

typedef struct Script Script; /* one Lua state, for one thread at a time */

/* Runs a command of tare's own for a script: `recipe` stands in for a file. Returns the exit code, and the id of
   the run if there was one. */
typedef int CommandRunner(const char *const *arguments, const Value *recipe, Arena *arena, const char **run_id);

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

RecipeEvaluator script_recipe_evaluator(Script *script);
PlanExtensions script_plan_extensions(Script *script);
EngineExtensions script_engine_extensions(Script *script);

/* Loads a reporter, given as {name, path, options, directory}, and has it follow the run if it wants to. */
bool script_add_reporter(Script *script, const Value *reporter, Audience *audience, Error *error);
/* Runs the reporters and tells of their failures. False if one that is not optional has failed. */
bool script_report(Script *script, Store *store, const Run *run);
