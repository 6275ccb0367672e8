/* Where sides are revisions, each must run its own code and nothing of another's, with the same tools. */
#pragma once
#include "engine/provision.h"

/* A checkout has no untracked files, so a Python environment that the recipe names is linked in from the working tree:
   before the build if that uses it, and otherwise after, since the build may make one of its own. */
void side_prepare_build(const Provision *work, const Variant *variant);
void side_link_environments(const Provision *work, const Variant *variant);

/* Once all are checked out, gives each variant its `environment`. */
bool sides_keep_apart(const Provision *work, Error *error);
/* Once all are built, warns of the folders that a side still finds only in the working tree. */
void sides_warn_of_search_paths(const Provision *work);

/* The variables of a command or a build: the device's and the recipe's, with their search paths moved to the side. */
Value *side_variables(Arena *arena, const Variant *variant, const Value *device_env, const Value *recipe_env);
