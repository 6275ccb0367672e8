/* The changes in one line of a history, each with what may have caused it. docs/reference/history.md has their shape.
 */
#pragma once
#include "model/run.h"
#include "model/sample.h"

/* One metric of one case on one machine. */
typedef struct {
    const Run *run; /* any of its runs: they agree on the name and the machine */
    const char *device, *variant, *metric, *unit, *basis;
    Better better;
    double *values; /* one for each run of the history, NaN where it has none */
} HistoryLine;

typedef struct {
    const Run *runs;
    size_t run_count;
    Value *causes; /* a map, at first empty. Many lines change between the same two runs, so what differs is kept. */
} StepFinder;

/* A list, in the arena of the finder's `causes`. */
const Value *steps_of_line(const StepFinder *finder, const HistoryLine *line, Arena *scratch);
Value *history_run_to_value(Arena *arena, const Run *run);
