/* Two clocks: one for durations, one for labels. */
#pragma once
#include <stdint.h>

#include "base/memory.h"

double clock_seconds(void);                          /* monotonic, from an arbitrary start */
int64_t clock_now(void);                             /* microseconds since 1970 */
char *clock_format(Arena *arena, int64_t timestamp); /* ISO 8601 in UTC, to the second */
int64_t clock_parse(const char *text);               /* ISO 8601, in UTC unless it has an offset; 0 if it is not that */
