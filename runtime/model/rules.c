#include "model/rules.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "model/sample.h"

static const char *const NO_NAMES[] = {NULL};

const Rules DEFAULT_RULES = {.gates = true, .compare = {.exact = NO_NAMES, .threshold = 0.02, .drift = 0.5}};

double fraction_of_percentage(const Value *percentage, double otherwise) {
    double number;
    if (!value_is(percentage, VALUE_TEXT)) return otherwise;
    if (!number_prefix(percentage->text, percentage->length, &number)) return otherwise;
    return number / 100;
}

static const char *optional_text(Arena *arena, const Value *value) {
    return value ? value_to_text(arena, value) : NULL;
}

static Checks read_checks(Arena *arena, const Value *map) {
    Checks checks = {0};
    for (size_t i = 0; value_is(map, VALUE_MAP) && i < map->length; i++) {
        const Value *check = value_at(map, i);
        if (check->kind == VALUE_NULL) continue; /* A null takes an inherited check away. */
        *ARENA_APPEND(arena, checks.items, checks.count) = (Check){
            .metric = value_key_at(map, i)->text,
            .min = value_get(check, "min"),
            .max = value_get(check, "max"),
            .allowed = value_get(check, "in"),
            .statistic = value_get_text(check, "of"),
            .against = value_get(check, "against"),
            .within = value_get(check, "within"),
        };
    }
    return checks;
}

static bool is_word(const char *start, size_t length, const char *word) {
    return length == strlen(word) && text_starts(start, word);
}

bool fail_on_read(FailOn *fail_on, const char *words) {
    const char *const separators = ", ";
    const char *word = words + strspn(words, separators);
    if (!*word) return false;
    while (*word) {
        size_t length = strcspn(word, separators);
        if (is_word(word, length, "worse")) fail_on->worse = true;
        else if (is_word(word, length, "inconclusive")) fail_on->inconclusive = true;
        else if (is_word(word, length, "missing")) fail_on->missing = true;
        else if (!is_word(word, length, "never")) return false;
        word += length + strspn(word + length, separators);
    }
    return true;
}

bool fail_on_is_set(FailOn fail_on) { return fail_on.worse || fail_on.inconclusive || fail_on.missing; }

static CompareRules read_compare(Arena *arena, const Value *map) {
    CompareRules compare = DEFAULT_RULES.compare;
    if (value_get(map, "metrics")) compare.metrics = value_to_words(arena, value_get(map, "metrics"));
    if (value_get(map, "exact")) compare.exact = value_to_words(arena, value_get(map, "exact"));
    compare.threshold = fraction_of_percentage(value_get(map, "threshold"), compare.threshold);
    const Value *thresholds = value_get(map, "thresholds");
    for (size_t i = 0; value_is(thresholds, VALUE_MAP) && i < thresholds->length; i++)
        *ARENA_APPEND(arena, compare.thresholds, compare.threshold_count) = (Threshold){
            value_key_at(thresholds, i)->text, fraction_of_percentage(value_at(thresholds, i), compare.threshold)};
    compare.drift = fraction_of_percentage(value_get(map, "drift"), compare.drift);
    if (value_get(map, "fail_on")) fail_on_read(&compare.fail_on, value_to_text(arena, value_get(map, "fail_on")));
    compare.by = optional_text(arena, value_get(map, "by"));
    compare.control = optional_text(arena, value_get(map, "control"));
    compare.is_duet = value_get_flag(map, "duet", false);
    compare.is_timeboxed = value_get_flag(map, "timeboxed", false);
    return compare;
}

const Rules *rules_from_value(Arena *arena, const Value *written) {
    if (!value_count(written)) return &DEFAULT_RULES;
    Rules *rules = arena_allocate(arena, sizeof *rules);
    *rules = (Rules){
        .written = written,
        .checks = read_checks(arena, value_get(written, "checks")),
        .warnings = read_checks(arena, value_get(written, "warn")),
        .expects_failure = text_equal(value_get_text(written, "expect"), "fail"),
        .counts_instructions = text_index(INSTRUCTIONS, value_to_words(arena, value_get(written, "measure"))) >= 0,
        .gates = value_get_flag(written, "gate", DEFAULT_RULES.gates),
        .compare = read_compare(arena, value_get(written, "compare")),
        .golden = value_get(written, "golden"),
        .searched = value_get_text(written, "search"),
        .tried = value_get_text(written, "try"),
    };
    return rules;
}

const Rules *rules_with(Arena *arena, const Rules *rules, const char *key, const Value *value) {
    Value *written = value_overlay(arena, rules->written, NULL);
    value_put(written, key, value);
    return rules_from_value(arena, written);
}

const Rules *rules_overridden(Arena *arena, const Rules *rules, const Value *compare) {
    if (!value_count(compare)) return rules;
    return rules_with(arena, rules, "compare", value_overlay(arena, value_get(rules->written, "compare"), compare));
}

FailOn rules_fail_on(const Rules *rules) { return rules->gates ? rules->compare.fail_on : (FailOn){0}; }

double rules_threshold(const Rules *rules, const char *metric) {
    for (size_t i = 0; i < rules->compare.threshold_count; i++)
        if (text_equal(rules->compare.thresholds[i].metric, metric)) return rules->compare.thresholds[i].fraction;
    for (size_t i = 0; i < rules->compare.threshold_count; i++)
        if (metric_answers_to(metric, rules->compare.thresholds[i].metric))
            return rules->compare.thresholds[i].fraction;
    return rules->compare.threshold;
}

/* An imported file may hold any number, so it is brought into the range that a plan could give. */
static size_t read_count(const Value *map, const char *key) {
    return (size_t)fmin(fmax(value_get_number(map, key, 1), 1), 1e9);
}

Pairing pairing_from_value(Arena *arena, const Value *encoded) {
    if (!value_get(encoded, "side")) return (Pairing){0};
    return (Pairing){
        .side = value_to_text(arena, value_get(encoded, "side")),
        .is_control = value_get_flag(encoded, "is_control", false),
        .is_new = value_get_flag(encoded, "is_new", false),
        .is_duet = value_get_flag(encoded, "is_duet", false),
        .is_sequential = value_get_flag(encoded, "is_sequential", false),
        .treatments = read_count(encoded, "treatments"),
        .least = read_count(encoded, "least"),
        .most = read_count(encoded, "most"),
    };
}

Value *pairing_to_value(Arena *arena, const Pairing *pairing) {
    Value *map = value_map(arena);
    value_put_text(map, "side", pairing->side);
    value_put(map, "is_control", value_flag(arena, pairing->is_control));
    if (pairing->is_new) value_put(map, "is_new", value_flag(arena, true));
    if (pairing->is_duet) value_put(map, "is_duet", value_flag(arena, true));
    if (pairing->is_sequential) value_put(map, "is_sequential", value_flag(arena, true));
    value_put_number(map, "treatments", (double)pairing->treatments);
    value_put_number(map, "least", (double)pairing->least);
    value_put_number(map, "most", (double)pairing->most);
    return map;
}
