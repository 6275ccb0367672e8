#include "metrics/passed_over.h"

#include <string.h>

enum { MOST_WORDS = 32 };

/* The first from `offset` on, with its sign. */
static Span next_word(const Settings *settings, Span line, size_t offset) {
    Span first = {0}, groups[REGEX_MAX_GROUPS];
    for (size_t i = 0; i < NOT_FINITE_WORDS; i++) {
        bool is_found = regex_match(settings->not_finite_words[i], line, offset, groups, &(Error){0}) == MATCH_FOUND;
        if (is_found && (!first.start || groups[0].start < first.start)) first = groups[0];
    }
    bool has_sign = first.start && first.start > line.start + offset && strchr("+-", first.start[-1]);
    return has_sign ? (Span){first.start - 1, first.length + 1} : first;
}

static Span try_stand_in(const Metric *metric, Span line, const Span *words, size_t count, const char *stand_in) {
    Buffer changed = {0};
    size_t starts[MOST_WORDS];
    const char *rest = line.start;
    for (size_t i = 0; i < count; i++) {
        buffer_add(&changed, rest, (size_t)(words[i].start - rest));
        starts[i] = changed.length;
        buffer_add_text(&changed, stand_in);
        rest = words[i].start + words[i].length;
    }
    buffer_add(&changed, rest, (size_t)(line.start + line.length - rest));

    Span groups[REGEX_MAX_GROUPS], taken = {0};
    if (regex_match(metric->match, (Span){changed.data, changed.length}, 0, groups, &(Error){0}) == MATCH_FOUND) {
        const char *value = capture_text(metric->capture, groups).start;
        for (size_t i = 0; i < count; i++)
            if (value == changed.data + starts[i]) taken = words[i];
    }
    buffer_free(&changed);
    return taken;
}

Span word_passed_over(const Settings *settings, const Metric *metric, Span line) {
    static const char *const stand_ins[] = {"1.0", "1", "1.0e+00", "1.0E+00"};
    Span groups[REGEX_MAX_GROUPS], words[MOST_WORDS], taken = {0};
    if (regex_match(metric->match, line, 0, groups, &(Error){0}) != MATCH_NONE) return taken;
    size_t count = 0;
    for (size_t offset = 0; count < MOST_WORDS; count++) {
        words[count] = next_word(settings, line, offset);
        if (!words[count].start) break;
        offset = (size_t)(words[count].start - line.start) + words[count].length;
    }
    for (size_t i = 0; !taken.start && i < COUNT_OF(stand_ins); i++)
        taken = try_stand_in(metric, line, words, count, stand_ins[i]);
    return taken;
}
