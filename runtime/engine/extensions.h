/* What the engine needs of Lua. docs/reference/hardware.md describes kinds of hardware, and
 * docs/reference/instruments.md instruments. */
#pragma once
#include "metrics/extensions.h"
#include "plan/plan.h"

/* Calls a function with arguments that end in NULL, and gives its result. NULL on failure. */
typedef const Value *LuaCall(Interpreter *interpreter, const char *function, const Value *const *arguments,
                             Arena *arena, Error *error);

typedef struct {
    void *context;
    /* A list of the entry's devices: maps with `name`, `identity`, `facts` and whatever else their kind keeps. */
    const Value *(*find_devices)(void *context, const HardwareEntry *entry, Arena *arena, Error *error);
    /* As a Fetcher's. */
    const Value *(*resolve)(void *context, const char *url, const Value *options, Arena *arena, Error *error);

    Interpreter *(*open)(void *context, const char *directory); /* where users' modules are looked for */
    void (*close)(Interpreter *interpreter);
    LuaCall *call_kind;        /* a function of the device's kind, `prepare` first, with two arguments at most */
    LuaCall *call_instruments; /* a function of tare.internal.instruments */
    MetricExtensions metrics;
} EngineExtensions;
