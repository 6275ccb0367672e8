/* cmocka, with what it needs before it, and what the unit tests share. */
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "base/memory.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define assert_near(got, want, tolerance) assert_true(fabs((got) - (want)) <= (tolerance)*fabs(want))

/* SplitMix64: the same numbers on every machine. */
static inline uint64_t random_next(uint64_t *seed) {
    uint64_t mixed = *seed += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31;
}

static inline double random_fraction(uint64_t *seed) { return ((double)(random_next(seed) >> 11) + 0.5) / 0x1p53; }
