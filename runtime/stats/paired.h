/* The comparison of randomised pairs at several looks. docs/reference/statistics.md has the method. */
#pragma once
#include "stats/verdict.h"

/* These two give the first look beyond `pairs`, or the last of all. A full look also tests the mean and the failures,
   and takes a share of their level, so full looks double. */
size_t design_next_look(const Design *design, size_t pairs);
size_t design_next_full_look(const Design *design, size_t pairs);
size_t design_fewest_pairs(const Design *design); /* below which no change, however large, can be sure */

/* The estimate at the first look that decides. `is_final` says that no pair will follow, so that the next look is taken
   early. The values are finite, and `count` is above 0. */
Estimate stats_paired(const double *control, const double *treatment, size_t count, const Design *design,
                      bool is_final);
/* The same for the number of failed attempts in each trial. It can only be surely worse. Its `control` and `treatment`
   are totals, and its worsening is the share of pairs by which those lost by the treatment exceed those that it won. */
Estimate stats_paired_failures(const double *control, const double *treatment, size_t count, const Design *design,
                               bool is_final);
