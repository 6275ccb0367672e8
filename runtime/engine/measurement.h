/* The attempts that make up one try at a trial: the timed one, and then those of instruments that disturb timing. */
#pragma once
#include "engine/attempt.h"

typedef struct {
    ClassInstance *instance; /* which is set up */
    const PlannedCase *planned;
    bool discards_output;
    /* measure_timed fills in the rest. */
    TrialBuilder *builder;
    const Value *disturbing; /* the names of the instruments that are still to have their attempts */
    int64_t unread_bytes;
} Measurement;

/* Of one case, or of the sides of a duet together. `number` is 0 for a warm-up. */
void measure_timed(Measurement *sides, size_t count, int number, Arena *arena);
void measure_with_instruments(const Measurement *timed);
