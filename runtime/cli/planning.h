/* From a command line to a plan, for the commands that take a recipe. */
#pragma once
#include "cli/command.h"

extern const Flag SELECTION_FLAGS[], SETTING_FLAGS[];

/* The recipe that the first word names, which is then taken off the words; or NULL if it names none. */
const char *take_recipe_path(Invocation *invocation);
bool load_recipe(Invocation *invocation, const char *path, Recipe *recipe); /* NULL is the script's, or the default */
/* What the flags ask of the plan, with `patterns` (which may be NULL). NULL on failure. */
const Value *read_request(Invocation *invocation, const Recipe *recipe, const Value *patterns);
bool build_plan(Invocation *invocation, const Recipe *recipe, const Value *patterns, Plan *plan);
/* A value typed on the command line: YAML if it starts with one of `openers`, or else one scalar. NULL on failure. */
const Value *read_typed(Invocation *invocation, const char *flag, const char *text, const char *openers);
/* Fetches and builds what the plan needs, or only what its discovery does, and then finishes it. */
bool provide_plan(Invocation *invocation, Plan *plan, Run *run, bool is_for_discovery);
const char *default_recipe(void); /* the one in the working folder, or NULL */
