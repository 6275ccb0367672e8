/* What the reading of metrics needs of Lua. */
#pragma once
#include "plan/placeholder.h"
#include "scan/input.h"

typedef struct Interpreter Interpreter; /* a Lua state, for one thread */

/* Takes what a parser emits. */
typedef struct {
    void *context;
    bool (*take)(void *context, const Value *emitted, Error *error);
} Sink;

typedef struct {
    /* The value of a metric's `expr`, or {missing: NAME} if it needs a metric that is not there. NULL on failure. */
    const Value *(*evaluate)(Interpreter *interpreter, const char *expression, const Value *metrics, const Scope *scope,
                             Error *error);
    /* Has a parser read a file. `about` has more fields of a tare.Source; without `format`, one is detected. */
    bool (*parse)(Interpreter *interpreter, Part part, const Value *about, Sink sink, Error *error);
} MetricExtensions;
