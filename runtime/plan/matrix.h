/* The sets of parameters that a method's matrix gives. */
#pragma once
#include "plan/settings.h"

/* How many sets there are before any is excluded, without building them. */
double matrix_size(const Settings *settings);
/* Every parameter that some set has, each with one of its values. Refuses an `exclude` that could never apply. */
Value *matrix_names(Arena *arena, const Settings *settings, Error *error);
/* A list of maps. The last parameter changes fastest, and included sets come last. NULL if a value is repeated. */
Value *matrix_build(Arena *arena, const Settings *settings, Error *error);
