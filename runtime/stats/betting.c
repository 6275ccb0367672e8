#include "stats/betting.h"

#include <math.h>

/* The wealth is split among purses, and each always stakes the same part of what it has. A bold one wins soon on a
   large change, and only a timid one gains on a small change in much noise. */
static const struct { double share, stake; } PURSES[] = {{0.3, 0.95}, {0.3, 0.5}, {0.3, 0.25}, {0.1, 0.08}};

enum { STEPS_FOR_SCALE = 9, HALVINGS = 40 };
#define SCALE_PER_STEP 0.6

/* The median step between the latest changes. It must not look at the change that is bet on. */
static double scale_before(const double *changes, size_t position) {
    double steps[STEPS_FOR_SCALE];
    size_t count = 0;
    for (; count < STEPS_FOR_SCALE && count + 2 <= position; count++) {
        double step = fabs(changes[position - count - 1] - changes[position - count - 2]);
        size_t place = count;
        for (; place && steps[place - 1] > step; place--) steps[place] = steps[place - 1];
        steps[place] = step;
    }
    return count ? SCALE_PER_STEP * steps[(count - 1) / 2] : 0;
}

Bets bets_new(Arena *arena, const double *changes, size_t count) {
    Bets bets = {changes, arena_allocate(arena, count * sizeof(double)), count};
    for (size_t i = 0; i < count; i++) bets.scales[i] = scale_before(changes, i);
    return bets;
}

/* From -1 to 1. The side decides half of it, and the distance the rest, up to the scale of the noise. So an outlier
   weighs no more than any clear change. */
static double payout(double distance, double scale) {
    if (distance == 0) return 0;
    double size = fabs(distance) >= scale ? 1 : fabs(distance) / scale;
    return copysign((1 + size) / 2, distance);
}

bool bets_are_won(const Bets *bets, BetSide side, double centre, double level) {
    double purses[COUNT_OF(PURSES)], wealth = 0;
    for (size_t i = 0; i < COUNT_OF(PURSES); i++) purses[i] = PURSES[i].share;
    for (size_t pair = 0; pair < bets->count; pair++) {
        double won = payout(side * (bets->changes[pair] - centre), bets->scales[pair]);
        for (size_t i = 0; i < COUNT_OF(PURSES); i++) purses[i] *= 1 + PURSES[i].stake * won;
    }
    for (size_t i = 0; i < COUNT_OF(PURSES); i++) wealth += purses[i];
    return wealth >= 1 / level;
}

/* Every payout grows as the centre moves against the side of the bet, so halving finds where the bets begin to win. */
double bets_bound(const Bets *bets, BetSide side, double estimate, double level) {
    double reach = 0;
    for (size_t i = 0; i < bets->count; i++) reach = fmax(reach, fabs(bets->changes[i] - estimate) + bets->scales[i]);
    double near = estimate, far = estimate - side * (reach > 0 ? 2 * reach : 1 + fabs(estimate));
    if (!bets_are_won(bets, side, far, level)) return NAN;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = near / 2 + far / 2;
        if (bets_are_won(bets, side, middle, level)) far = middle;
        else near = middle;
    }
    return near;
}

size_t bets_fewest_pairs(double level) { return (size_t)ceil(-log(level * PURSES->share) / log1p(PURSES->stake)); }
