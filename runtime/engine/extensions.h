/* What the engine needs of Lua. docs/hardware.md describes the functions of a kind of hardware. */
#pragma once
#include "plan/plan.h"
#include "scan/input.h"

typedef struct Session Session; /* a Lua state for one device, used by its thread alone */

/* Takes what a parser emits. */
typedef struct {
    void *context;
    bool (*take)(void *context, const Value *finding, Error *error);
} Sink;

typedef struct {
    void *context;
    /* A list of the entry's devices: maps with `name`, `identity`, `facts` and whatever else their kind keeps. */
    const Value *(*find_devices)(void *context, const HardwareEntry *entry, Arena *arena, Error *error);
    Session *(*open)(void *context, const char *directory); /* where users' modules are looked for */
    void (*close)(Session *session);
    /* Calls a function of the device's kind, `prepare` first, with arguments that end in NULL. NULL on failure. */
    const Value *(*act)(Session *session, const char *action, const Value *const *arguments, Arena *arena,
                        Error *error);
    /* The value of a metric's `expr`, or {missing: NAME} if it needs a metric that is not there. NULL on failure. */
    const Value *(*evaluate)(Session *session, const char *expression, const Value *metrics, const Scope *scope,
                             Error *error);
    /* Has a parser read a file. `about` has more fields of a tare.Source; without `format`, one is detected. */
    bool (*parse)(Session *session, Part part, const Value *about, Sink sink, Error *error);
    /* As a Fetcher's. */
    const Value *(*resolve)(void *context, const char *url, const Value *options, Arena *arena, Error *error);
} EngineExtensions;
