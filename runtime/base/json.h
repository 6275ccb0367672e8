/* JSON to values and back. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "base/value.h"

enum { JSON_MAX_BYTES = 1 << 30, JSON_MAX_DEPTH = 256 };

/* Reads one whole JSON text. NaN and Infinity are accepted as Python and C write them; of repeated keys the last
   stands; NUL and lone surrogates become U+FFFD. On failure returns NULL; the message gives line and column. */
const Value *json_parse(Arena *arena, const char *text, size_t length, Error *error);

/* Always writes valid JSON: numbers that are not finite become null, and bad UTF-8 becomes U+FFFD.
   `indent` is the spaces for each level, or 0 for a single line. */
void json_write(Buffer *out, const Value *value, int indent);
char *json_text(Arena *arena, const Value *value); /* on a single line */
