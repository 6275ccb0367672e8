/* Words, as the shell writes and reads them. */
#pragma once
#include "base/buffer.h"
#include "base/value.h"

bool word_needs_quotes(const char *word);
void word_add_quoted(Buffer *out, const char *word);      /* in single quotes, needed or not */
char *words_join(Arena *arena, const char *const *words); /* quoted where needed */
/* The words of a command that only quotes and spaces shape. NULL if it needs a shell. */
Value *words_split(Arena *arena, const char *command);
/* The same where only spaces, quotes and backslashes have a meaning. NULL if a quote is not closed. */
Value *words_split_plainly(Arena *arena, const char *command);
