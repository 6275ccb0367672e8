/* YAML, and so JSON, to values that know their places and keep their spelling, and values to YAML. */
#pragma once
#include "recipe/source.h"

enum { RECIPE_MAX_BYTES = 16 << 20, RECIPE_MAX_DEPTH = 64, RECIPE_MAX_NODES = 1000000 };

/* What a recipe has used of its limits, over all its files, with aliases expanded. */
typedef struct {
    size_t nodes, bytes;
} Budget;

/* Charges the budget; false once it is past a limit. */
bool budget_spend(Budget *budget, size_t nodes, size_t bytes, const Value *place, Error *error);

/* Reads one document, resolving aliases and `<<`. The source must live as long as the arena. NULL on failure. */
const Value *yaml_read(Arena *arena, const Source *source, Budget *budget, Error *error);

/* Adds one document that reads back as `value`. As in JSON, a number that is not finite is written as null, and a byte
   that is not UTF-8 as U+FFFD. */
bool yaml_write(Buffer *out, const Value *value, Error *error);
