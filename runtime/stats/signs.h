/* Tests that rest on nothing but the coin that orders each pair. Both are one-sided. */
#pragma once
#include <stddef.h>

/* A bound from above on the chance of a sum as high as that of `changes`, if each had a random sign. */
double sign_flip_chance(const double *changes, size_t count);
/* The chance of at least `heads` heads in that many tosses. */
double sign_test_chance(size_t heads, size_t tosses);
