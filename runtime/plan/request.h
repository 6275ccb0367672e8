/* What the command line, or a script, adds to a recipe. */
#pragma once
#include "base/value.h"

typedef struct {
    const Value *patterns, *excluded; /* lists of patterns */
    const Value *conditions;          /* a list of PARAM=VALUE, from --where */
    const Value *params;              /* for parameters of the matrix, lists of other values; or NULL */
    const Value *hardware;            /* a list of the names of entries */
    const char *against, *at, *shard, *baseline;
    const Value *settings; /* a level of the recipe that wins over all others */
} Request;

/* As a frozen plan has it, with the flags' names for keys. */
Value *request_to_value(Arena *arena, const Request *request);
Request request_from_value(Arena *arena, const Value *encoded);
