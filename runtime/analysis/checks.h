/* The recipe's `checks` and `warn`, and the bounds that came with samples. */
#pragma once
#include "model/case.h"

/* Applies them to one case of a tree whose metrics are summarised. Returns what failed, or NULL. */
const char *checks_apply(const CaseTree *tree, Case *member);
