#include "stats/signs.h"

#include <math.h>

#include "stats/summary.h"

enum { BISECTION_STEPS = 40 };

/* Past this, the bound has all but reached its limit of one half for each change that counts. */
#define STEEPEST_TILT 1e6

static double log_cosh(double x) { return fabs(x) + log1p(exp(-2 * fabs(x))) - M_LN2; }

/* Chernoff's bound: for any tilt t above 0, the chance is at most exp(-t sum) times the product of cosh(t change).
   Unlike a normal curve it holds for a few large changes among many small ones, and unlike sampling it needs no seed.
   Its logarithm is convex in t, so the best t is where the slope is zero. */
double sign_flip_chance(const double *changes, size_t count) {
    double sum = stats_sum(changes, count), largest = 0;
    if (!(sum > 0) || isinf(sum)) return 1;
    for (size_t i = 0; i < count; i++) largest = fmax(largest, fabs(changes[i]));

    double low = 0, high = STEEPEST_TILT;
    for (int step = 0; step < BISECTION_STEPS; step++) {
        double tilt = (low + high) / 2, slope = -sum / largest;
        for (size_t i = 0; i < count; i++) slope += changes[i] / largest * tanh(tilt * (changes[i] / largest));
        if (slope < 0) low = tilt;
        else high = tilt;
    }
    double logarithm = 0;
    for (size_t i = 0; i < count; i++) {
        double tilted = low * (changes[i] / largest);
        logarithm += log_cosh(tilted) - tilted;
    }
    return fmin(1, exp(logarithm));
}

double sign_test_chance(size_t heads, size_t tosses) {
    double chance = 0, log_term = -(double)tosses * M_LN2; /* of all heads, and then of one fewer at each step */
    for (size_t tails = 0; tails + heads <= tosses; tails++) {
        chance += exp(log_term);
        log_term += log((double)(tosses - tails) / (double)(tails + 1));
    }
    return fmin(1, chance);
}
