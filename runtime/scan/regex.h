/* PCRE2 patterns over UTF-8. A compiled pattern never changes, so threads may share it. */
#pragma once
#include "base/error.h"
#include "base/memory.h"

enum { REGEX_MAX_GROUPS = 32 }; /* the whole match among them */

typedef struct Regex Regex;

typedef struct {
    const char *start; /* NULL for a group that took no part */
    size_t length;
} Span;

typedef enum { MATCH_FAILED = -1, MATCH_NONE, MATCH_FOUND } MatchResult;

/* With `anchored`, matches only where the search starts. NULL on failure. The arena owns the result. */
Regex *regex_compile(Arena *arena, const char *pattern, bool anchored, Error *error);
size_t regex_group_count(const Regex *regex);          /* not counting the whole match */
int regex_group(const Regex *regex, const char *name); /* the number of a named group, or 0 */

bool regex_skips_blindly(const Regex *regex); /* it has `.*` or the like beside a group */

/* Searches from `offset` in a subject that must be valid UTF-8, and fills groups[0] to groups[count].
   MATCH_FAILED means that the pattern hit one of PCRE2's limits. */
MatchResult regex_match(const Regex *regex, Span subject, size_t offset, Span *groups, Error *error);
MatchResult regex_match_ascii(const Regex *regex, Span subject, Span *groups, Error *error); /* of a subject that is */
MatchResult regex_test(const Regex *regex, const char *text, Error *error);                  /* for any bytes */
/* Skips over any bytes to a place whose line may match, or to `end`. No line before that place matches. */
const char *regex_locate(const Regex *regex, const char *start, const char *end);
