/* A copy of a git working tree as it stands. */
#pragma once
#include "base/error.h"

/* Copies the files that are tracked, and those that are neither tracked nor ignored, of submodules too. */
bool working_tree_copy(const char *top, const char *destination, Error *error);
