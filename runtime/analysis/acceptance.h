/* Regressions that someone has agreed to: `PATTERN=+30%`, or `PATTERN=missing` for a case without a verdict. */
#pragma once
#include "analysis/findings.h"
#include "base/error.h"
#include "model/run.h"

/* Checks the text, and adds it to the run's environment, so that every later report judges alike. `source` says where
   it was written. */
bool acceptance_add(Arena *arena, Run *run, const char *text, const char *source, Error *error);
/* Marks the findings that the run's acceptances cover. */
void acceptances_apply(const Run *run, Findings *findings);
