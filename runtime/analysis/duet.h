/* Where a duet misleads, and where one would help. docs/reference/duets.md gives the reasons. */
#pragma once
#include "analysis/pairs.h"
#include "model/comparison.h"

/* A time or a rate that a benchmark takes by the clock includes the other sides' turns. */
bool duet_distorts_unit(const char *unit);

typedef struct {
    Arena *arena;
    const Side *control, *treatment;
    Value *warnings; /* of the treatment */
} DuetSides;

/* Takes the verdict of a comparison of `duet_time` back where CPU time does not tell the whole story, and warns where
   it is less to be trusted. Gives the reason if no further pairs could bring a verdict, and otherwise NULL. */
const char *duet_review(const DuetSides *sides, Pairs times, const Design *design, bool is_final,
                        Comparison *comparison);
/* The same for a time or a rate that a timeboxed benchmark reports. */
const char *duet_review_timeboxed(const DuetSides *sides, const Design *design, Comparison *comparison);
/* For an inconclusive comparison that was no duet. */
void duet_suggest(const DuetSides *sides, const Comparison *comparison);
