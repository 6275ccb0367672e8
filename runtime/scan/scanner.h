/* Tries several patterns on each line of an input, in one pass, in bounded memory and on up to four threads. Lines end
   at LF or CR. Colour codes are dropped, and bytes that are not UTF-8 read as U+FFFD. */
#pragma once
#include <stdint.h>

#include "scan/input.h"
#include "scan/regex.h"

enum { SCANNER_MAX_LINE_BYTES = 16 << 20 };

typedef struct Scanner Scanner;

/* The spans are borrowed until the next call. */
typedef struct {
    size_t pattern; /* its position in the list */
    Span line;
    Span groups[REGEX_MAX_GROUPS];
    uint64_t first_line; /* these two are for hit_line_number */
    Span lines_before;
} Hit;

unsigned long long hit_line_number(const Hit *hit); /* counted only when asked for; 0 for a zeroed hit */

/* Borrows the input and the patterns. */
Scanner *scanner_open(Input *input, const Regex *const *patterns, size_t count);
/* The next match, in order of line and then of pattern. A pattern matches a line at most once. */
MatchResult scanner_next(Scanner *scanner, Hit *hit, Error *error);
/* A warning about the lines skipped so far for their length, or NULL. */
const char *scanner_warning(const Scanner *scanner, Arena *arena);
void scanner_close(Scanner *scanner); /* accepts NULL */
