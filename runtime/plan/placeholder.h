/* `{{name}}` in a recipe's texts. A value is put in as it is, and never searched for further placeholders. */
#pragma once
#include "base/error.h"
#include "base/value.h"

/* Where names are looked up, in this order. All are maps, and any may be NULL. */
typedef struct {
    Arena *arena; /* owns all that is expanded */
    const Value *params, *vars;
    const Value *facts; /* trial, device, output_dir and the like */
    const Value *env;   /* for `env.X`, before tare's own environment */
} Scope;

/* If a placeholder starts at `text`, returns its name and sets *end past it. Otherwise NULL. */
const char *placeholder_at(Arena *arena, const char *text, const char **end);
const Value *scope_find(const Scope *scope, const char *name); /* a scalar, a list of them, or NULL */

#define PLACEHOLDER_INDEXED "[]" /* among the names used, if any is like `flags[tool]` */

/* Refuses an unknown name anywhere in a tree's texts, and notes the known ones in `used`.
   Without `needs_environment`, any `env.X` passes. */
bool placeholders_check(const Scope *scope, const Value *tree, bool needs_environment, Value *used, Error *error);

/* Adds the words that `text` gives: one, but a list splits it as "$@" would, and an empty list alone gives none. */
void expand_words(const Scope *scope, const char *text, Value *words);
const char *expand_text(const Scope *scope, const Value *text); /* lists are joined by spaces; NULL gives NULL */
const Value *expand_tree(const Scope *scope,
                         const Value *tree); /* a text that is one placeholder takes its value's kind */
