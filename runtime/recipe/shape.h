/* Checks a tree against a table of shapes. The recipe's own table is in schema.c. */
#pragma once
#include "recipe/source.h"

typedef struct Shape Shape;

typedef struct {
    const char *name; /* NULL ends a list of fields */
    const Shape *shape;
    const char *meaning; /* whole sentences, which editors and the reference show */
} Field;

/* A shape accepts each of scalars, lists and maps for which it has a rule. */
struct Shape {
    const char *expected; /* for messages, as in "must be ..." */
    const char *noun;     /* for messages about a member of this shape, as in `method "train"` */
    /* Returns the scalar in its checked form, or NULL if it does not fit. It may say why in the error. */
    const Value *(*scalar)(Arena *arena, const Shape *shape, const Value *value, Error *error);
    const char *const *words; /* what `scalar` chooses from, and the hints for a misspelt one */
    double minimum;
    const Shape *item;      /* of a list */
    bool wraps;             /* one item by itself is a list of one */
    const Field *fields[3]; /* of a map with known keys */
    const Shape *member;    /* of a map whose other keys are the user's */
    bool needs_content;     /* an empty list is refused */
    bool accepts_null;      /* which then stays; elsewhere null is an empty list or map */
    bool accepts_anything;
};

/* Returns a checked copy: `x-` keys are gone, counts, durations and sizes are numbers, and flags are flags. Checking
   that copy again changes nothing. `what` names the value in messages. NULL on failure. */
const Value *shape_check(Arena *arena, const Shape *shape, const Value *value, const char *what, Error *error);
