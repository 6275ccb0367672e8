/* What the engine needs of Lua. docs/hardware.md describes the functions of a kind of hardware. */
#pragma once
#include "plan/plan.h"

typedef struct Session Session; /* a Lua state for one device, used by its thread alone */

typedef struct {
    void *context;
    /* A list of the entry's devices: maps with `name`, `identity`, `facts` and whatever else their kind keeps. */
    const Value *(*find_devices)(void *context, const HardwareEntry *entry, Arena *arena, Error *error);
    Session *(*open)(void *context, const Plan *plan);
    void (*close)(Session *session);
    /* Calls a function of the device's kind, `prepare` first, with arguments that end in NULL. NULL on failure. */
    const Value *(*act)(Session *session, const char *action, const Value *const *arguments, Arena *arena,
                        Error *error);
    /* The value of a metric's `expr`, or {missing: NAME} if it needs a metric that is not there. NULL on failure. */
    const Value *(*evaluate)(Session *session, const char *expression, const Value *metrics, const Scope *scope,
                             Error *error);
} EngineExtensions;
