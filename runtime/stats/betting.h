/* A confidence sequence for the centre of paired changes: its level holds however often it is looked at.

   A gambler starts with a wealth of 1, and before each pair stakes a part of it on the change lying to one side of a
   supposed centre. If that is the true centre, the coin that ordered the pair makes every bet fair. The wealth then
   ever reaches W with a chance of 1/W at most, which is Ville's inequality. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/memory.h"

typedef struct {
    const double *changes; /* in the order in which they were measured */
    double *scales;        /* of the noise before each change */
    size_t count;
} Bets;

typedef enum { BET_BELOW = -1, BET_ABOVE = 1 } BetSide;

Bets bets_new(Arena *arena, const double *changes, size_t count);
/* Whether the true centre surely lies on that side of `centre`, where `level` is the chance of being wrong. */
bool bets_are_won(const Bets *bets, BetSide side, double centre, double level);
/* The bound that the true centre surely lies on that side of. It is never past `estimate`. NaN if there is none yet. */
double bets_bound(const Bets *bets, BetSide side, double estimate, double level);
size_t bets_fewest_pairs(double level); /* with which bets can be won */
