/* A pattern, a line end and a line. The scanner's search for a regex's fixed text must never pass over a match. */
#include "fuzz.h"

#include "base/text.h"
#include "plan/pattern.h"
#include "scan/regex.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    const char *end = strchr(text, '\n');
    if (!end || !utf8_is_valid(text, length)) return;
    Error error;
    Value *texts = value_list(arena);
    value_push(texts, value_bytes(arena, text, (size_t)(end - text)));
    Span line = {end + 1, strcspn(end + 1, "\r\n")}, groups[REGEX_MAX_GROUPS];
    Patterns *patterns = patterns_compile(arena, texts, &error);
    if (patterns) {
        patterns_reach_class(patterns, line.start);
        patterns_name_cases(patterns, line.start);
        patterns_match_id(patterns, line.start);
        patterns_match_method(patterns, "A", line.start, &(bool){0}, &error);
    }
    const Regex *regex = regex_compile(arena, value_at(texts, 0)->text, false, &error);
    if (!regex || regex_match(regex, line, 0, groups, &error) != MATCH_FOUND) return;
    const char *block = arena_format(arena, "%.*s\n", (int)line.length, line.start);
    REQUIRE(regex_locate(regex, block, block + line.length + 1) <= block + line.length);
}
