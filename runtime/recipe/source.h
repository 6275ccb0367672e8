/* The files of a recipe, and errors that point into them. */
#pragma once
#include "base/error.h"
#include "base/value.h"

struct Source {
    const char *path; /* as the user would type it */
    const char *text; /* UTF-8 */
    size_t length;
};

bool source_is_lua(const Source *source); /* and not YAML or JSON */

/* Starts an input error at a value's place, if it has one. Returns false. */
bool fail_at(Error *error, const Value *place, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* Gives an error the place of a value, unless it has one already. Returns false. */
bool error_place(Error *error, const Value *place);
/* `what` was not among the keys of `known`: hints at the nearest. Returns false. */
bool error_suggest_key(Error *error, const char *what, const Value *known);
void value_copy_place(Value *to, const Value *from);
