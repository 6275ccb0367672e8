/* What differs between two runs beside their code, and so may be the cause of a change. */
#pragma once
#include "model/run.h"

/* A list of maps with `what`, `from` and `to`. Of the devices it looks at the one that is named, or at all for NULL. */
Value *runs_differences(Arena *arena, const Run *from, const Run *to, const char *device);
