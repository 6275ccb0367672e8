/* The parts of family_analyse. */
#pragma once
#include "analysis/analysis.h"

/* Applies the recipe's checks and warnings, and those that came with samples, to one member of a family.
   `columns` has an entry for each member. Returns what failed, or NULL. */
const char *checks_apply(Family *family, const Columns *columns, size_t member);
/* Warns of figures that should not be trusted. */
void doubts_add(Arena *arena, const Run *run, Case *subject, const Columns *columns);
