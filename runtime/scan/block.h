/* A stretch of whole lines, and the matches in it. Blocks share nothing, so threads can search several at once. */
#pragma once
#include "scan/scanner.h"

/* Start it zeroed. It keeps its memory from one use to the next. */
typedef struct {
    Buffer text;     /* whole lines; after the search, cleaned and each ending in LF */
    Buffer repaired; /* copies of the lines that were not UTF-8 */
    Buffer hits;     /* packed, in order */
    size_t next_hit; /* an offset in `hits` */
    uint64_t line_count;
    bool skips_first_line; /* it was too long, and only its end is here */
    bool has_failed;       /* after its hits: in reading, or in a match on the line at `failure_offset` */
    size_t failure_offset; /* SIZE_MAX for reading */
    Error error;
} Block;

void block_search(Block *block, const Regex *const *patterns, size_t count);
bool block_next_hit(Block *block, const Regex *const *patterns, Hit *hit); /* false when none is left */
void block_free(Block *block);
uint64_t count_lines(const char *bytes, size_t length);
