/* From an invocation to a plan, for the commands that take a recipe. */
#pragma once
#include "commands/invocation.h"

extern const Flag SELECTION_FLAGS[], SETTING_FLAGS[], MEASURING_FLAGS[];

/* The recipe that the first word names, which is then taken off the words; or NULL if it names none. */
const char *take_recipe_path(Invocation *invocation);
const char *default_recipe(void);                                           /* the one in the working folder, or NULL */
bool load_recipe(Invocation *invocation, const char *path, Recipe *recipe); /* NULL is the script's, or the default */

/* What the flags ask of the plan. `patterns` may be NULL. */
bool read_request(Invocation *invocation, const Recipe *recipe, const Value *patterns, Request *request);
bool build_plan(Invocation *invocation, const Recipe *recipe, const Value *patterns, Plan *plan);
/* These fetch and build, and then finish the plan: all that it needs, or only what its discovery does. */
bool provide_for_run(Invocation *invocation, Plan *plan, Run *run);
bool provide_for_discovery(Invocation *invocation, Plan *plan);
