/* Each metric over the stored runs, with its change points. The rules and the shape are in docs/reference/history.md.
 */
#pragma once
#include "analysis/commit_order.h"
#include "plan/pattern.h"
#include "store/store.h"

typedef struct {
    Patterns *patterns;
    RunSelection runs;
    RunOrder order;
    const Value *metrics; /* a list of names; empty for all */
} HistoryChoice;

/* A map of `runs` and `lines`, owned by `arena`. NULL on failure, which includes a pattern that names no case. */
const Value *history_read(Store *store, HistoryChoice choice, Arena *arena, Error *error);
