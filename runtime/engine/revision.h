/* The checkout of a variant that has a `ref`. It is a clone in the cache, so that the user's repository gains nothing,
   and a commit's build is kept for the next run. */
#pragma once
#include "engine/provision.h"

/* Gives the variant its root and its top, and notes its commit in the run. */
bool revision_check_out(const Provision *work, Variant *variant, Error *error);
