/* Finds where a history of measurements steps to a new level. The method is in docs/reference/change-points.md. */
#pragma once
#include <stddef.h>

#include "base/memory.h"

typedef struct {
    size_t index;         /* of the first value at the new level, from 0 */
    double before, after; /* the medians of the nearest values on each side */
} ChangePoint;

/* Returns `*found` changes, oldest first, owned by `arena`. Values that are not finite are passed over and keep their
   places. Of the others only the last 1,000 are read, and fewer than 10 give no change. */
ChangePoint *stats_changepoints(Arena *arena, const double *values, size_t count, size_t *found);
