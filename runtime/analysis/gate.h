/* What the comparisons and the gaps of a result come to, given each case's `fail_on` and what was accepted. */
#pragma once
#include "analysis/findings.h"

typedef enum {
    GATE_NONE, /* no `fail_on` applies, or the run has not ended */
    GATE_PASSED,
    GATE_FAILED,
} GateStatus;

typedef struct {
    GateStatus status;
    size_t worse, inconclusive, missing; /* of those that fail it */
    bool has_lost_breach;                /* as in the findings */
} Gate;

/* How the run itself has fared. A gate has not passed while its run is unfinished or has failed. */
typedef struct {
    bool is_unfinished, has_failed;
} GateContext;

Gate gate_settle(const Findings *findings, GateContext context);
bool gate_has_breach(const Gate *gate); /* some verdict or gap is one that `fail_on` forbids */
Value *gate_to_value(Arena *arena, const Gate *gate,
                     const Findings *findings); /* the shape of docs/reference/results.md */
