/* The flags that say how comparisons are judged, and what is accepted in spite of them. */
#pragma once
#include "commands/invocation.h"

extern const Flag COMPARISON_FLAGS[], DRIFT_FLAGS[];

/* The keys of `compare` that the flags give, checked. NULL on failure. */
Value *read_comparison_flags(Invocation *invocation);

bool accept_by_flags(Invocation *invocation, Run *run);
/* Takes the `Tare-Accept:` lines of the commits between the control, or the baseline, and the treatment. */
void accept_by_trailers(Arena *arena, const Plan *plan, Run *run);
