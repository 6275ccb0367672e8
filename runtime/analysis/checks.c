#include "analysis/checks.h"

#include <math.h>
#include <string.h>

#include "analysis/golden.h"
#include "base/number.h"
#include "base/units.h"
#include "recipe/source.h"

/* One end of a check's range. */
typedef struct {
    double sign; /* a value breaks the bound if it is further than the bound in this direction */
    const char *breach;
} Bound;

static const Bound MINIMUM = {-1, "below the minimum"}, MAXIMUM = {1, "above the maximum"};

/* A value that is not a number breaks any bound. */
static bool breaks(Bound bound, double value, double limit) {
    return isnan(value) || bound.sign * value > bound.sign * limit;
}

static const char *describe_breach(Arena *arena, const char *what, double value, const char *unit, Bound bound,
                                   double limit) {
    if (isnan(value)) return arena_format(arena, "%s is not a number", what);
    const char *value_text = units_format(arena, value, unit), *limit_text = units_format(arena, limit, unit);
    /* Four digits can make a value look equal to the bound that it breaks. */
    if (!strcmp(value_text, limit_text)) {
        value_text = arena_text(arena, number_format(value).text);
        limit_text = arena_text(arena, number_format(limit).text);
    }
    return arena_format(arena, "%s is %s, %s of %s", what, value_text, bound.breach, limit_text);
}

/* The number that a bound applies to, and what a message calls it. */
typedef struct {
    double value;
    const char *name;
} CheckedValue;

static CheckedValue checked_value(Arena *arena, const MetricSummary *metric, const Check *check, Bound bound) {
    if (!metric->count && check->statistic)
        return (CheckedValue){value_get_number(metric->given_summary, check->statistic, NAN), metric->name};
    if (!metric->count) return (CheckedValue){summary_centre(metric->given_summary), metric->name};

    Reduction reduction;
    if (check->statistic && reduction_parse(check->statistic, &reduction))
        return (CheckedValue){stats_reduce(metric->values, metric->count, reduction),
                              arena_format(arena, "the %s of %s", check->statistic, metric->name)};
    if (metric->count == 1) return (CheckedValue){metric->values[0], metric->name};

    size_t furthest = 0;
    for (size_t i = 1; i < metric->count; i++)
        if (breaks(bound, metric->values[i], metric->values[furthest])) furthest = i;
    return (CheckedValue){metric->values[furthest],
                          arena_format(arena, "%s in trial %d", metric->name, metric->trial_numbers[furthest])};
}

static const char *check_bound(Arena *arena, const MetricSummary *metric, const Check *check, Bound bound,
                               const Value *written) {
    if (!written) return NULL;
    const char *text = value_to_text(arena, written);
    double limit;
    if (!units_parse(text, metric->unit, &limit)) {
        const char *unit = metric->unit ? arena_format(arena, "the unit %s", metric->unit) : "no unit";
        return arena_format(arena, "%s has %s, so it cannot be compared with %s", metric->name, unit, text);
    }
    if (metric->has_gaps) return arena_format(arena, "%s has a value that cannot be checked", metric->name);
    CheckedValue checked = checked_value(arena, metric, check, bound);
    if (isnan(checked.value)) return arena_format(arena, "%s has no number to check", checked.name);
    if (!breaks(bound, checked.value, limit)) return NULL;
    return describe_breach(arena, checked.name, checked.value, metric->unit, bound, limit);
}

static bool is_allowed(Arena *arena, const Value *found, const Value *allowed) {
    for (size_t i = 0; i < value_count(allowed); i++) {
        const char *choice = value_to_text(arena, value_at(allowed, i));
        double number;
        if (found->kind == VALUE_TEXT && !strcmp(found->text, choice)) return true;
        if (found->kind == VALUE_NUMBER && number_parse(choice, &number) && number == found->number) return true;
    }
    return false;
}

static const char *check_allowed(Arena *arena, const MetricSummary *metric, const Value *allowed) {
    if (!allowed) return NULL;
    Value *found = value_list(arena);
    for (size_t i = 0; i < metric->count; i++) value_push(found, value_number(arena, metric->values[i]));
    for (size_t i = 0; i < metric->texts->length; i++) value_push(found, value_at(metric->texts, i));
    for (size_t i = 0; i < found->length; i++)
        if (!is_allowed(arena, value_at(found, i), allowed))
            return arena_format(arena, "%s is \"%s\", which is not among: %s", metric->name,
                                value_to_text(arena, value_at(found, i)), value_to_text(arena, allowed));
    return NULL;
}

static const char *check_metric(Arena *arena, const Case *member, const MetricSummary *metric, const Check *check) {
    const char *problem = check_bound(arena, metric, check, MINIMUM, check->min);
    if (!problem) problem = check_bound(arena, metric, check, MAXIMUM, check->max);
    if (!problem) problem = check_allowed(arena, metric, check->allowed);
    if (problem) return problem;
    /* An instrument that counts in attempts of its own, and so has a basis, counts only some of the trials. */
    if (metric->basis && metric->origin == ORIGIN_INSTRUMENT) return NULL;
    bool lacks_trials = !metric->given_summary && metric->count + metric->texts->length < member->metrics.trial_count;
    return lacks_trials ? arena_format(arena, "some trials have no %s to check", metric->name) : NULL;
}

/* A check of a metric that no case of the tree has would never fail, so it counts against the parent. */
static const char *check_metric_exists(const CaseTree *tree, const char *name) {
    const MetricSummaries *own = &tree->cases->metrics;
    if (!own->count) return NULL;
    for (size_t i = 0; i < tree->count; i++)
        if (metrics_find(&tree->cases[i].metrics, name)) return NULL;
    Error suggestion = {0};
    error_suggest_key(&suggestion, name, own->names.map);
    return arena_format(tree->arena, "there is no metric \"%s\" to check (%s)", name, suggestion.hint);
}

static void apply_checks(const CaseTree *tree, Case *member, Checks checks, Value *problems) {
    for (size_t i = 0; i < checks.count; i++) {
        const Check *check = &checks.items[i];
        const MetricSummary *metric = metrics_find(&member->metrics, check->metric);
        const char *problem = NULL;
        if (check->against) problem = golden_check(tree, member, check);
        else if (metric) problem = check_metric(tree->arena, member, metric, check);
        if (!problem && !metric && member == tree->cases) problem = check_metric_exists(tree, check->metric);
        if (!problem && metric && metric->not_finite)
            problem = arena_format(tree->arena, "the series of %s is not finite throughout", metric->name);
        if (problem) warnings_add(problems, problem);
    }
}

static const char *check_sample_bound(Arena *arena, const Trial *trial, const Sample *sample, Bound bound,
                                      double limit) {
    if (isnan(limit) || !breaks(bound, sample->value, limit)) return NULL;
    const char *what = arena_format(arena, "%s in trial %d", sample->metric, trial->number);
    return describe_breach(arena, what, sample->value, sample->unit, bound, limit);
}

static const char *check_samples(Arena *arena, const Case *member) {
    for (size_t i = 0; i < member->trial_count; i++) {
        const Trial *trial = &member->trials[i];
        if (trial->status != STATUS_OK || !case_trial_counts(member, i)) continue;
        for (size_t j = 0; j < trial->sample_count; j++) {
            const Sample *sample = &trial->samples[j];
            const char *problem = check_sample_bound(arena, trial, sample, MAXIMUM, sample->max);
            if (!problem) problem = check_sample_bound(arena, trial, sample, MINIMUM, sample->min);
            if (problem) return problem;
        }
    }
    return NULL;
}

const char *checks_apply(const CaseTree *tree, Case *member) {
    Value *failures = value_list(tree->arena);
    apply_checks(tree, member, member->rules->warnings, member->warnings);
    apply_checks(tree, member, member->rules->checks, failures);
    const char *sample_failure = check_samples(tree->arena, member);
    if (sample_failure) value_push_text(failures, sample_failure);
    if (!failures->length) return NULL;

    Buffer message = {0};
    for (size_t i = 0; i < failures->length; i++)
        buffer_format(&message, "%s%s", i ? "; " : "check failed: ", value_at(failures, i)->text);
    return buffer_finish(&message, tree->arena);
}
