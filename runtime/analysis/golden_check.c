/* Holds one case's figure or curve to what it has of its golden run. */
#include <math.h>
#include <stdlib.h>

#include "analysis/golden.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

/* How far one end of the band lies from the golden figure. An end that is not set is infinitely far. */
typedef struct {
    double amount;
    bool is_share;
} Distance;

typedef struct {
    Arena *arena;
    const Check *check;
    const char *reference;
    const MetricSummary *metric;
    const Value *golden; /* the metric's figures */
    double factor;       /* from their unit to the metric's */
    Distance below, above;
} GoldenCheck;

static bool read_distance(const GoldenCheck *held, const Value *written, double sign, Distance *distance) {
    if (!written) return true;
    const char *text = value_to_text(held->arena, written);
    distance->is_share = text_ends(text, "%");
    if (!units_parse(text, distance->is_share ? "%" : held->metric->unit, &distance->amount)) return false;
    distance->amount *= distance->is_share ? sign / 100 : sign;
    return true;
}

static bool read_distances(GoldenCheck *held) {
    const Check *check = held->check;
    held->below = (Distance){-INFINITY};
    held->above = (Distance){INFINITY};
    return read_distance(held, check->within, -1, &held->below) &&
           read_distance(held, check->within, 1, &held->above) && read_distance(held, check->min, 1, &held->below) &&
           read_distance(held, check->max, 1, &held->above);
}

static double end_of_band(Distance distance, double golden) {
    return golden + (distance.is_share ? distance.amount * fabs(golden) : distance.amount);
}

/* A figure that lies just on the band's end must not fail by the rounding of that end. */
static bool is_inside(const GoldenCheck *held, double value, double golden) {
    double slack = 1e-12 * fabs(golden);
    return value >= end_of_band(held->below, golden) - slack && value <= end_of_band(held->above, golden) + slack;
}

static const char *describe(const GoldenCheck *held, const char *what, double value, double golden) {
    Arena *arena = held->arena;
    const char *unit = held->metric->unit, *golden_text = units_format(arena, golden, unit);
    const char *value_text = units_format(arena, value, unit);
    if (text_equal(value_text, golden_text)) {
        value_text = arena_text(arena, number_format(value).text);
        golden_text = arena_text(arena, number_format(golden).text);
    }
    const Check *check = held->check;
    const Value *broken = value < end_of_band(held->below, golden) || !check->max ? check->min : check->max;
    return arena_format(arena, "%s is %s, where %s has %s and allows %s%s", what, value_text, held->reference,
                        golden_text, check->within ? "±" : "",
                        value_to_text(arena, check->within ? check->within : broken));
}

static double *numbers_of(Arena *arena, const Value *list, double factor) {
    double *numbers = arena_allocate(arena, list->length * sizeof *numbers);
    for (size_t i = 0; i < list->length; i++)
        numbers[i] = factor * (list->kind == VALUE_SERIES ? list->series[i] : value_at(list, i)->number);
    return numbers;
}

static const char *check_figure(const GoldenCheck *held, const Case *member) {
    const MetricSummary *metric = held->metric;
    if (metric->has_gaps || metric->count < member->metrics.trial_count)
        return arena_format(held->arena, "some trials have no %s to check", metric->name);
    Reduction reduction = {REDUCE_QUANTILE, 0.5};
    const char *statistic = held->check->statistic;
    if (statistic) reduction_parse(statistic, &reduction);
    const Value *values = value_get(held->golden, "values");
    double golden = stats_reduce(numbers_of(held->arena, values, held->factor), values->length, reduction);
    for (size_t i = 0; i < metric->count; i++) {
        double value = statistic ? stats_reduce(metric->values, metric->count, reduction) : metric->values[i];
        if (is_inside(held, value, golden)) continue;
        const char *what = metric->name;
        if (statistic) what = arena_format(held->arena, "the %s of %s", statistic, what);
        else if (metric->count > 1) what = arena_format(held->arena, "%s in trial %d", what, metric->trial_numbers[i]);
        return describe(held, what, value, golden);
    }
    return NULL;
}

/* The golden run's, in the order of its steps and in the metric's unit. */
typedef struct {
    const double *steps, *values;
    size_t count;
} Curve;

static int by_number(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

/* A step may come several times, as from several ranks, and each must hold. Steps past the golden run's are free. */
static const char *check_trial(const GoldenCheck *held, Curve curve, const Sample *sample, const char *name) {
    Arena *arena = held->arena;
    if (!sample || !sample->steps) return arena_format(arena, "%s has no steps, and %s has", name, held->reference);
    bool *is_seen = arena_allocate(arena, curve.count * sizeof *is_seen);
    size_t first_bad = curve.count;
    double bad_value = NAN;
    for (size_t i = 0; i < sample->series_count; i++) {
        if (isnan(sample->steps[i])) continue;
        const double *found = bsearch(&sample->steps[i], curve.steps, curve.count, sizeof *curve.steps, by_number);
        size_t position = found ? (size_t)(found - curve.steps) : curve.count;
        if (found) is_seen[position] = true;
        if (position >= first_bad || is_inside(held, sample->series[i], curve.values[position])) continue;
        first_bad = position;
        bad_value = sample->series[i];
    }
    for (size_t i = 0; i < first_bad; i++)
        if (!is_seen[i])
            return arena_format(arena, "%s has no value at step %s, where %s has %s", name,
                                number_format(curve.steps[i]).text, held->reference,
                                units_format(arena, curve.values[i], held->metric->unit));
    if (first_bad == curve.count) return NULL;
    const char *what = arena_format(arena, "%s at step %s", name, number_format(curve.steps[first_bad]).text);
    return describe(held, what, bad_value, curve.values[first_bad]);
}

static void note_band(const GoldenCheck *held, Curve curve, Case *member) {
    Arena *arena = held->arena;
    Value *band = value_map(arena);
    value_put_text(band, "against", held->reference);
    value_put(band, "steps", value_series(arena, curve.steps, curve.count));
    value_put(band, "series", value_series(arena, curve.values, curve.count));
    const Distance ends[] = {held->below, held->above};
    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        if (isinf(ends[end].amount)) continue;
        double *limits = arena_allocate(arena, curve.count * sizeof *limits);
        for (size_t i = 0; i < curve.count; i++) limits[i] = end_of_band(ends[end], curve.values[i]);
        value_put(band, end ? "high" : "low", value_series(arena, limits, curve.count));
    }
    if (!member->bands) member->bands = value_map(arena);
    value_put(member->bands, held->metric->name, band);
}

static Curve golden_curve(const GoldenCheck *held) {
    const Value *steps = value_get(held->golden, "steps");
    return (Curve){numbers_of(held->arena, steps, 1),
                   numbers_of(held->arena, value_get(held->golden, "series"), held->factor), steps->length};
}

static const char *check_curve(const GoldenCheck *held, Case *member) {
    Curve curve = golden_curve(held);
    note_band(held, curve, member);
    for (size_t i = 0; i < member->trial_count; i++) {
        const Trial *trial = &member->trials[i];
        if (trial->status != STATUS_OK || !case_trial_counts(member, i)) continue;
        const char *name = held->metric->name;
        if (member->metrics.trial_count > 1) name = arena_format(held->arena, "%s in trial %d", name, trial->number);
        const char *problem = check_trial(held, curve, trial_sample(trial, held->metric->name), name);
        if (problem) return problem;
    }
    return NULL;
}

/* A child that the run no longer reports would otherwise take its check with it. */
static const char *find_lost_child(const CaseTree *tree, const Value *cases, const GoldenCheck *held) {
    Names keys = names_new(tree->arena);
    for (size_t i = 0; i < tree->count; i++) names_add(keys, case_own_key(tree->arena, &tree->cases[i]));
    for (size_t i = 0; i < value_count(cases); i++) {
        const char *key = value_key_at(cases, i)->text;
        if (value_get(value_at(cases, i), held->check->metric) && names_find(keys, key) == NOT_FOUND)
            return arena_format(tree->arena, "%s has %s, which this run lacks", held->reference, key);
    }
    return NULL;
}

static bool has_steps(const Case *member, const char *metric) {
    for (size_t i = 0; i < member->trial_count; i++) {
        const Sample *sample = trial_sample(&member->trials[i], metric);
        if (sample && sample->steps && sample->series_count > 1) return true;
    }
    return false;
}

static bool fit_units(GoldenCheck *held) {
    return units_convert(&held->factor, value_get_text(held->golden, "unit"), held->metric->unit) &&
           read_distances(held);
}

/* A run that diverges often fails its trial too, as by never reaching a target. Where it left the band is still what
   the user needs to know. */
static void explain_failed_trials(GoldenCheck held, Case *member) {
    if (!value_get(held.golden, "steps") || held.check->statistic) return;
    for (size_t i = 0; i < member->trial_count; i++) {
        const Sample *sample = trial_sample(&member->trials[i], held.check->metric);
        if (!sample || !sample->steps) continue;
        MetricSummary metric = {.name = sample->metric, .unit = sample->unit};
        held.metric = &metric;
        if (!fit_units(&held)) return;
        Curve curve = golden_curve(&held);
        note_band(&held, curve, member);
        const char *problem = check_trial(&held, curve, sample, sample->metric);
        if (problem) warnings_add(member->warnings, problem);
        return;
    }
}

const char *golden_check(const CaseTree *tree, Case *member, const Check *check) {
    Arena *arena = tree->arena;
    GoldenCheck held = {.arena = arena, .check = check, .reference = value_to_text(arena, check->against), .factor = 1};
    /* Under --no-golden, and in a cluster's job, whose submitter does the checking, there is nothing to hold it to. */
    if (!member->rules->golden) return NULL;
    const Value *cases = value_get(member->rules->golden, held.reference);
    held.golden = value_get(value_get(cases, case_own_key(arena, member)), check->metric);
    if (!member->metrics.trial_count) {
        explain_failed_trials(held, member);
        return NULL;
    }
    const char *lost = member == tree->cases ? find_lost_child(tree, cases, &held) : NULL;
    if (lost) return lost;

    held.metric = metrics_find(&member->metrics, check->metric);
    if (!held.metric) return held.golden ? arena_format(arena, "there is no %s to check", check->metric) : NULL;
    if (!held.golden) return arena_format(arena, "%s has no %s of this case", held.reference, check->metric);
    if (!fit_units(&held))
        return arena_format(arena, "%s is not in the unit of its golden run or of its bounds", check->metric);
    if (member->metrics.trial_count < tree->cases->metrics.trial_count)
        return arena_format(arena, "some trials have no %s to check", check->metric);
    if (value_get(held.golden, "steps") && !check->statistic) return check_curve(&held, member);
    if (!check->statistic && has_steps(member, check->metric))
        return arena_format(arena, "%s has steps, and %s has none; record that again, or check one figure with `of`",
                            check->metric, held.reference);
    return check_figure(&held, member);
}
