/* Order statistics of sets that are too large to build, such as all the differences between two samples. */
#pragma once
#include <stddef.h>

/* Counts the members of a set that are at or below `bound`. */
typedef size_t CountUpTo(const void *set, double bound);

/* The member of that rank, from 0. */
double select_by_rank(const void *set, CountUpTo *count_up_to, size_t rank);
/* The median of a set of `total` members. */
double select_median(const void *set, CountUpTo *count_up_to, size_t total);
