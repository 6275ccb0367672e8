#include <math.h>
#include <string.h>

#include "analysis/internal.h"
#include "base/buffer.h"
#include "base/number.h"
#include "base/units.h"
#include "recipe/source.h"

/* Four digits can make a value look equal to the bound that it breaks. */
static const char *breach(Arena *arena, const char *what, double value, const char *unit, double bound, bool is_max) {
    if (isnan(value)) return arena_format(arena, "%s is not a number", what);
    const char *shown = units_format(arena, value, unit), *limit = units_format(arena, bound, unit);
    if (!strcmp(shown, limit)) {
        shown = arena_text(arena, number_format(value).text);
        limit = arena_text(arena, number_format(bound).text);
    }
    return arena_format(arena, "%s is %s, %s of %s", what, shown, is_max ? "above the maximum" : "below the minimum",
                        limit);
}

static const char *check_bound(Arena *arena, const Column *column, const Value *check, bool is_max) {
    const Value *given = value_get(check, is_max ? "max" : "min");
    if (!given) return NULL;
    const char *text = value_to_text(arena, given), *statistic = value_get_text(check, "of"), *what = column->name;
    double bound, value = is_max ? column->summary.max : column->summary.min;
    if (!units_parse(text, column->unit, &bound))
        return arena_format(arena, "%s has %s, so it cannot be compared with %s", what,
                            column->unit ? arena_format(arena, "the unit %s", column->unit) : "no unit", text);
    if (column->has_gaps) return arena_format(arena, "%s has a value that cannot be checked", what);
    Reduction reduction;
    if (!column->count) {
        value =
            statistic ? value_get_number(column->given_summary, statistic, NAN) : summary_centre(column->given_summary);
        if (isnan(value)) return arena_format(arena, "%s has no number to check", what);
    } else if (statistic && reduction_parse(statistic, &reduction)) {
        value = stats_reduce(column->values, column->count, reduction);
        what = arena_format(arena, "the %s of %s", statistic, what);
    } else if (column->count > 1) {
        size_t worst = 0;
        while (column->values[worst] != value) worst++;
        what = arena_format(arena, "%s in trial %d", what, column->numbers[worst]);
    }
    return (is_max ? value > bound : value < bound) ? breach(arena, what, value, column->unit, bound, is_max) : NULL;
}

static const char *check_choices(Arena *arena, const Column *column, const Value *choices) {
    for (size_t i = 0; choices && i < column->texts->length + column->count; i++) {
        const Value *found =
            i < column->count ? value_number(arena, column->values[i]) : value_at(column->texts, i - column->count);
        bool is_allowed = false;
        for (size_t j = 0; j < value_count(choices); j++) {
            const char *choice = value_to_text(arena, value_at(choices, j));
            double number;
            is_allowed |=
                found->text ? !strcmp(found->text, choice) : number_parse(choice, &number) && number == found->number;
        }
        if (!is_allowed)
            return arena_format(arena, "%s is \"%s\", which is not among: %s", column->name,
                                value_to_text(arena, found), value_to_text(arena, choices));
    }
    return NULL;
}

/* A check applies to each member that has the metric. If none has, that counts against the parent. */
static void apply_rules(Family *family, const Columns *columns, size_t member, const char *kind, Value *problems) {
    Arena *arena = family->arena;
    const Value *checks = value_get(family->cases->rules, kind);
    for (size_t i = 0; i < value_count(checks); i++) {
        const char *name = value_key_at(checks, i)->text, *problem = NULL;
        const Value *check = value_at(checks, i);
        if (check->kind == VALUE_NULL) continue;
        const Column *column = columns_find(&columns[member], name);
        bool is_missing = !column && !member && columns->count;
        for (size_t other = 1; is_missing && other < family->count; other++)
            is_missing = !columns_find(&columns[other], name);
        if (is_missing) {
            Error suggestion = {0};
            error_suggest_key(&suggestion, name, columns->positions);
            problem = arena_format(arena, "there is no metric \"%s\" to check (%s)", name, suggestion.hint);
        }
        if (column) problem = check_bound(arena, column, check, false);
        if (column && !problem) problem = check_bound(arena, column, check, true);
        if (column && !problem) problem = check_choices(arena, column, value_get(check, "in"));
        if (column && !problem && !column->given_summary &&
            column->count + column->texts->length < columns[member].trial_count)
            problem = arena_format(arena, "some trials have no %s to check", name);
        if (problem) warnings_add(problems, problem);
    }
}

static const char *check_own_bounds(Arena *arena, const Case *subject) {
    for (size_t i = 0; i < subject->trial_count; i++) {
        const Trial *trial = &subject->trials[i];
        for (size_t j = 0; trial->status == STATUS_OK && case_trial_counts(subject, i) && j < trial->sample_count;
             j++) {
            const Sample *sample = &trial->samples[j];
            bool is_above = !isnan(sample->max) && !(sample->value <= sample->max); /* NaN breaks any bound */
            if (is_above || (!isnan(sample->min) && !(sample->value >= sample->min)))
                return breach(arena, arena_format(arena, "%s in trial %d", sample->metric, trial->number),
                              sample->value, sample->unit, is_above ? sample->max : sample->min, is_above);
        }
    }
    return NULL;
}

const char *checks_apply(Family *family, const Columns *columns, size_t member) {
    Case *subject = &family->cases[member];
    Value *failures = value_list(family->arena);
    apply_rules(family, columns, member, "warn", subject->warnings);
    apply_rules(family, columns, member, "checks", failures);
    const char *own = check_own_bounds(family->arena, subject);
    if (own) value_push_text(failures, own);
    Buffer message = {0};
    for (size_t i = 0; i < failures->length; i++)
        buffer_format(&message, "%s%s", i ? "; " : "check failed: ", value_at(failures, i)->text);
    return message.length ? buffer_finish(&message, family->arena) : NULL;
}
