/* The recipe's `build`, once for each variant. */
#pragma once
#include "engine/provision.h"

/* The build's commands and the recipe's `env`, with their placeholders filled in. */
const char *build_text(const Provision *work, const Variant *variant);
/* All that is known to decide what the build makes. A kept build is used again only under the same key. */
const char *build_key(const Provision *work, const Variant *variant);

bool build_variant(const Provision *work, const Variant *variant, Error *error);
/* Once all are built: warns where a side may not run what its own settings would make. */
void build_warn_of_doubts(const Provision *work);
