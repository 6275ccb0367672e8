/* Strings, their encodings, and their width on a terminal. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

#define REPLACEMENT_CHARACTER 0xFFFDU

bool text_equal(const char *left, const char *right); /* NULL equals only NULL */
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
int text_index(const char *text, const char *const *words); /* `words` ends in NULL; -1 if absent */
uint64_t text_hash(const char *bytes, size_t length);
uint64_t text_hash_more(uint64_t hash, const char *bytes, size_t length); /* the same however the rest is cut up */

/* Reads the character at *cursor, which is before `end`, and moves on. A bad byte is U+FFFD. */
uint32_t utf8_next(const char **cursor, const char *end);
void utf8_add(Buffer *out, uint32_t character);
bool text_is_ascii(const char *bytes, size_t length);
bool utf8_is_valid(const char *bytes, size_t length);
void utf8_add_repaired(Buffer *out, const char *bytes, size_t length);
/* Adds UTF-16 as UTF-8. Returns the bytes used: up to three may wait for the rest of their character. */
size_t utf8_add_utf16(Buffer *out, const char *bytes, size_t length, bool big_endian);
/* Drops a byte order mark, and converts to UTF-8 if the mark was UTF-16's. */
void text_decode_marked(Buffer *text);

/* Removes terminal escape sequences in place, never a line end. Returns the new length. */
size_t text_strip_escapes(char *bytes, size_t length);
/* Adds valid UTF-8 in which control characters are spelt out, as in `\x1b`. */
void text_add_printable(Buffer *out, const char *bytes, size_t length, bool keep_line_ends);
/* Bytes of the longest start that fits `columns`; its width goes to *width. */
size_t text_fit(const char *bytes, size_t length, size_t columns, size_t *width);

/* Finds the names most like a misspelt one. Set `wanted`, zero the rest, and offer each known name. */
typedef struct {
    const char *wanted;
    const char *names[3]; /* borrowed, the nearest first */
    size_t distances[3];
} Nearest;

void nearest_offer(Nearest *nearest, const char *name);
/* Hints at the close names or, if none is close, at the nearest. Returns false. */
bool nearest_hint(const Nearest *nearest, Error *error);
