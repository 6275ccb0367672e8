#include "analysis/acceptance.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "plan/pattern.h"

/* A ratio comes from logarithms, so a change of exactly the accepted size may be off in its last digits. */
#define ROUNDING 1e-9

typedef struct {
    Patterns *pattern;
    double size;  /* as a fraction; NaN where it accepts a gap */
    bool is_fall; /* it was written with a minus sign */
} Acceptance;

static bool read_size(const char *text, double *size) {
    *size = NAN;
    if (text_equal(text, "missing")) return true;
    if (*text == '+' || *text == '-') text++;
    double percent;
    size_t length = number_prefix(text, strlen(text), &percent);
    if (!length || !isfinite(percent) || percent < 0 || !text_equal(text + length, "%")) return false;
    *size = percent / 100;
    return true;
}

/* The size follows the last equals sign, since a case's id may hold others. */
static bool read_acceptance(Arena *arena, const char *text, Acceptance *acceptance, Error *error) {
    const char *equals = text ? strrchr(text, '=') : NULL;
    if (!equals || equals == text || !read_size(equals + 1, &acceptance->size))
        return fail_input(error, "\"%s\" must be PATTERN=+30%% or PATTERN=missing", text ? text : "");
    acceptance->is_fall = equals[1] == '-';
    Value *patterns = value_list(arena);
    value_push(patterns, value_bytes(arena, text, (size_t)(equals - text)));
    acceptance->pattern = patterns_compile(arena, patterns, error);
    return acceptance->pattern;
}

bool acceptance_add(Arena *arena, Run *run, const char *text, const char *source, Error *error) {
    Acceptance unused;
    if (!read_acceptance(arena, text, &unused, error)) return false;
    const Value *earlier = value_get(run->environment, "accept");
    Value *all = value_list(arena);
    for (size_t i = 0; i < value_count(earlier); i++) {
        if (text_equal(value_get_text(value_at(earlier, i), "text"), text)) return true;
        value_push(all, value_at(earlier, i));
    }
    Value *added = value_map(arena);
    value_put_text(added, "text", text);
    value_put_text(added, "source", source);
    value_push(all, added);
    value_put(run->environment, "accept", all);
    return true;
}

static bool names_case(Patterns *pattern, const char *id, const char *class_name, const char *method) {
    bool matches = false;
    Error unused;
    patterns_match_method(pattern, class_name, method, &matches, &unused);
    return matches || patterns_match_id(pattern, id);
}

/* A pattern that names a parent covers its children. */
static bool covers(const Acceptance *acceptance, const Subject *subject) {
    if (names_case(acceptance->pattern, subject->id, subject->class_name, subject->method)) return true;
    return subject->parent_id &&
           names_case(acceptance->pattern, subject->parent_id, subject->class_name, subject->parent_method);
}

/* A change without a ratio has no size to accept, and nor has a rise in failures. */
static bool is_within(const Acceptance *acceptance, const Comparison *comparison) {
    if (comparison_verdict(comparison) != VERDICT_WORSE || text_equal(comparison->metric, FAILED_ATTEMPTS))
        return false;
    /* A rate cannot fall by more than 100%, so a rise is taken to be that of the time which the same work takes. */
    double ratio = comparison->estimate.ratio;
    if (ratio < 1 && !acceptance->is_fall) ratio = 1 / ratio;
    return ratio > 0 && fabs(ratio - 1) <= acceptance->size + ROUNDING;
}

/* False if it covers no case at all. */
static bool apply(const Acceptance *acceptance, Findings *findings) {
    bool is_used = false;
    for (size_t i = 0; i < findings->count; i++) {
        Comparison *comparison = &findings->comparisons[i];
        if (!covers(acceptance, &comparison->subject)) continue;
        is_used = true;
        if (is_within(acceptance, comparison)) comparison->is_accepted = true;
    }
    for (size_t i = 0; i < findings->gap_count; i++) {
        Gap *gap = &findings->gaps[i];
        if (!covers(acceptance, &gap->subject)) continue;
        is_used = true;
        if (isnan(acceptance->size) && !gap->is_new) gap->is_accepted = true;
    }
    return is_used;
}

void acceptances_apply(const Run *run, Findings *findings) {
    const Value *all = value_get(run->environment, "accept");
    for (size_t i = 0; i < value_count(all); i++) {
        Arena *scratch = arena_new();
        const char *text = value_get_text(value_at(all, i), "text");
        Acceptance acceptance = {0};
        Error error;
        if (!read_acceptance(scratch, text, &acceptance, &error)) warnings_add(findings->run_warnings, error.message);
        else if (!apply(&acceptance, findings))
            warnings_add(findings->run_warnings,
                         arena_format(scratch, "the acceptance \"%s\" names no case that is compared", text));
        arena_free(scratch);
    }
}
