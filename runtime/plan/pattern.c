#include "plan/pattern.h"

#include <string.h>

#include "base/text.h"
#include "model/case.h"
#include "recipe/source.h"
#include "scan/regex.h"

typedef struct {
    const char *class_name; /* NULL for all */
    const Regex *regex;
    size_t position;
} Filter;

struct Patterns {
    Arena *arena;
    Value *texts;    /* a map whose keys are the patterns */
    Value *prefixes; /* every start of a pattern that a `.` or a `[` follows */
    bool *is_used, reaches_all;
    Filter *filters;
    size_t filter_count;
};

static bool add_pattern(Patterns *patterns, const Value *text, Error *error) {
    Arena *arena = patterns->arena;
    if (value_get(patterns->texts, text->text)) return true;
    value_set(patterns->texts, text, text);
    const char *start = text->text, *filter = text_starts(start, "filter:") ? start : strstr(start, ".filter:");
    for (const char *at = start; *at && (!filter || at <= filter); at++)
        if (*at == '.' || *at == '[')
            value_put(patterns->prefixes, arena_bytes(arena, start, (size_t)(at - start) + 1), NULL);
    if (!filter) return true;
    const Regex *regex = regex_compile(arena, strchr(filter, ':') + 1, true, error);
    const char *class_name = *filter == '.' ? arena_bytes(arena, start, (size_t)(filter - start)) : NULL;
    patterns->reaches_all |= !class_name;
    *ARENA_APPEND(arena, patterns->filters, patterns->filter_count) =
        (Filter){class_name, regex, patterns->texts->length - 1};
    return regex || error_place(error, text);
}

Patterns *patterns_compile(Arena *arena, const Value *texts, Error *error) {
    Patterns *patterns = arena_allocate(arena, sizeof *patterns);
    *patterns = (Patterns){.arena = arena, .texts = value_map(arena), .prefixes = value_map(arena)};
    patterns->is_used = arena_allocate(arena, value_count(texts) * sizeof(bool));
    for (size_t i = 0; i < value_count(texts); i++)
        if (!add_pattern(patterns, value_at(texts, i), error)) return NULL;
    return patterns;
}

size_t patterns_count(const Patterns *patterns) { return patterns->texts->length; }

bool patterns_reach_class(const Patterns *patterns, const char *class_name) {
    return patterns->reaches_all || value_get(patterns->texts, class_name) ||
           value_get(patterns->prefixes, arena_format(patterns->arena, "%s.", class_name));
}

bool patterns_name_cases(const Patterns *patterns, const char *method_id) {
    return patterns->prefixes->length && value_get(patterns->prefixes, arena_format(patterns->arena, "%s[", method_id));
}

void patterns_excuse_class(Patterns *patterns, const char *class_name) {
    const char *prefix = arena_format(patterns->arena, "%s.", class_name);
    for (size_t i = 0; i < patterns->texts->length; i++) {
        const char *text = value_at(patterns->texts, i)->text;
        patterns->is_used[i] |= !strcmp(text, class_name) || text_starts(text, prefix) || text_starts(text, "filter:");
    }
}

bool patterns_match_id(Patterns *patterns, const char *id) {
    size_t position = value_find(patterns->texts, id);
    if (position != SIZE_MAX) patterns->is_used[position] = true;
    return position != SIZE_MAX;
}

bool patterns_match_method(Patterns *patterns, const char *class_name, const char *method, bool *matches,
                           Error *error) {
    *matches = false;
    if (!patterns->texts->length) return true;
    *matches |= class_name && patterns_match_id(patterns, class_name);
    *matches |= patterns_match_id(patterns, case_id(patterns->arena, class_name, method, NULL));
    for (size_t i = 0; i < patterns->filter_count; i++) {
        const Filter *filter = &patterns->filters[i];
        if (filter->class_name && !text_equal(filter->class_name, class_name)) continue;
        MatchResult result = regex_test(filter->regex, method, error);
        if (result == MATCH_FAILED) return false;
        patterns->is_used[filter->position] |= result == MATCH_FOUND;
        *matches |= result == MATCH_FOUND;
    }
    return true;
}

const Value *patterns_first_unused(const Patterns *patterns) {
    for (size_t i = 0; i < patterns->texts->length; i++)
        if (!patterns->is_used[i]) return value_at(patterns->texts, i);
    return NULL;
}
