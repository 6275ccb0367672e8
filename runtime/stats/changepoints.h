/* Finds where a history of measurements steps to a new level. docs/reference/change-points.md says how well.

   1. Take logarithms if every value is positive. Clip spikes to 3 standard deviations from a running median of 5.
   2. Cut the history into flat or sloped lines of 3 values or more, under AR(1) noise. Dynamic programming minimises
      -2 ln likelihood plus 3 ln n for each line and 1.5 ln n for each slope, with n at least 100.
   3. Estimate the noise from the residuals and cut again, in up to 4 passes. Start once from independent noise and,
      if that cuts anything, once from a correlation of 0.9; keep the cheaper result. A jump that comes in more than
      about 5% of runs counts as noise.
   4. Report a cut if its two lines end more than 3 standard errors apart, fit better than one parabola by 8
      variances, and have different medians. If either line is sloped, they must also fit better than one polynomial
      of degree 4. */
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
