/* Under --against the working tree's recipe governs. The control's own is read only to see what the change has done to
   the benchmarks themselves. */
#pragma once
#include "commands/invocation.h"

/* Marks the controls of benchmarks that are new, and warns of other differences. Where the control has no recipe, or
   one that cannot be read, nothing is known to be new. */
void consult_control_recipe(Invocation *invocation, Plan *plan, Run *run);
