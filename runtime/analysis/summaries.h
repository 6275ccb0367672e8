/* From a case's samples to one summary for each metric. */
#pragma once
#include "model/case.h"

/* Sets the case's metrics from the last attempt of each `ok` trial. A metric takes the unit of its first such sample,
   and the samples of every trial are converted to that. One that cannot be is left out, with a warning. */
void case_summarise(Arena *arena, Case *member);
