#include "analysis/golden.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/cases.h"
#include "base/text.h"

typedef struct {
    const Run *run;
    Names metrics;
    Value *golden; /* for each key of a parent, a list of maps with `device`, `variant` and `cases` */
} GoldenReader;

typedef struct {
    double step, value;
} CurvePoint;

static int by_step(const void *left, const void *right) {
    double first = ((const CurvePoint *)left)->step, second = ((const CurvePoint *)right)->step;
    return (first > second) - (first < second);
}

static CurvePoint *gather_points(const Case *member, const char *metric, Arena *arena, size_t *count) {
    CurvePoint *points = NULL;
    for (size_t i = 0; i < member->trial_count; i++) {
        const Sample *sample = trial_sample(&member->trials[i], metric);
        if (!sample || !sample->steps || member->trials[i].status != STATUS_OK || !case_trial_counts(member, i))
            continue;
        for (size_t j = 0; j < sample->series_count; j++)
            if (isfinite(sample->steps[j]) && isfinite(sample->series[j]))
                *ARENA_APPEND(arena, points, *count) = (CurvePoint){sample->steps[j], sample->series[j]};
    }
    if (points) qsort(points, *count, sizeof *points, by_step);
    return points;
}

/* At each step, the median of the trials. */
static void add_curve(Value *figures, const Case *member, const char *metric, Arena *scratch) {
    size_t count = 0, kept = 0;
    const CurvePoint *points = gather_points(member, metric, scratch, &count);
    if (!points) return;
    double *steps = arena_allocate(scratch, 2 * count * sizeof *steps), *values = steps + count;
    for (size_t start = 0, end = 0; start < count; start = end, kept++) {
        for (; end < count && points[end].step == points[start].step; end++) values[end] = points[end].value;
        steps[kept] = points[start].step;
        values[kept] = stats_reduce(values + start, end - start, (Reduction){REDUCE_QUANTILE, 0.5});
    }
    value_put(figures, "steps", value_series_copy(figures->arena, steps, kept));
    value_put(figures, "series", value_series_copy(figures->arena, values, kept));
}

static Value *figures_of(const GoldenReader *reader, const CaseTree *tree, const Case *member) {
    Arena *arena = reader->golden->arena;
    Value *metrics = value_map(arena);
    for (size_t i = 0; i < names_count(reader->metrics); i++) {
        const MetricSummary *metric = metrics_find(&member->metrics, names_at(reader->metrics, i));
        if (!metric_has_number(metric)) continue;
        double centre = metric_median(metric);
        Value *figures = value_map(arena);
        value_put_text(figures, "unit", metric->unit);
        value_put(
            figures, "values",
            value_series_copy(arena, metric->count ? metric->values : &centre, metric->count ? metric->count : 1));
        add_curve(figures, member, metric->name, tree->arena);
        value_put(metrics, metric->name, figures);
    }
    return metrics;
}

/* Otherwise a run that failed its check could be the next one's golden run, and trying again would pass. */
static bool is_fit(const GoldenReader *reader, const CaseTree *tree) {
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        if (status_is_bad(member->status)) return false;
        for (size_t i = 0; i < names_count(reader->metrics); i++) {
            const MetricSummary *metric = metrics_find(&member->metrics, names_at(reader->metrics, i));
            if (metric && metric->not_finite) return false;
        }
    }
    return tree->cases->metrics.trial_count > 0;
}

static bool add_tree(void *context, CaseTree *tree, Error *error) {
    (void)error;
    const GoldenReader *reader = context;
    Arena *arena = reader->golden->arena;
    const Case *parent = tree->cases;
    bool is_against = run_is_against(reader->run);
    if (is_against && !text_equal(parent->variant, WORKING_TREE)) return true;
    case_tree_analyse(reader->run, tree);
    if (!is_fit(reader, tree)) return true;

    Value *entry = value_map(arena), *cases = value_map(arena);
    for (const Case *member = parent; member < tree->cases + tree->count; member++)
        value_put(cases, case_own_key(tree->arena, member), figures_of(reader, tree, member));
    value_put_text(entry, "device", parent->device);
    value_put_text(entry, "variant", is_against ? NULL : parent->variant);
    value_put(entry, "cases", cases);
    const char *key = case_own_key(tree->arena, parent);
    if (!value_get(reader->golden, key)) value_put(reader->golden, key, value_list(arena));
    value_push((Value *)value_get(reader->golden, key), entry);
    return true;
}

const Value *golden_read(Store *store, const Run *run, Names metrics, Arena *arena, Error *error) {
    GoldenReader reader = {run, metrics, value_map(arena)};
    return store_each_case_tree(store, run, READ_SERIES, add_tree, &reader, error) ? reader.golden : NULL;
}

/* The entries with this value under `key`. If there is none, all of them, as long as they agree on it. */
static const Value *narrow(const Value *entries, const char *key, const char *wanted, Arena *arena) {
    Value *matching = value_list(arena);
    bool do_all_agree = true;
    for (size_t i = 0; i < value_count(entries); i++) {
        const char *own = value_get_text(value_at(entries, i), key);
        if (text_equal(own, wanted)) value_push(matching, value_at(entries, i));
        if (!text_equal(own, value_get_text(value_at(entries, 0), key))) do_all_agree = false;
    }
    return !matching->length && do_all_agree ? entries : matching;
}

const Value *golden_find(const Value *golden, const Case *wanted, Arena *arena) {
    const Value *entries = narrow(value_get(golden, case_own_key(arena, wanted)), "variant", wanted->variant, arena);
    if (wanted->device) entries = narrow(entries, "device", wanted->device, arena);
    return value_get(value_at(entries, 0), "cases");
}

const Rules *golden_attach(const Value *goldens, const Case *subject, Arena *arena) {
    Value *own = value_map(arena);
    const Checks all[] = {subject->rules->checks, subject->rules->warnings};
    for (size_t i = 0; goldens && i < COUNT_OF(all); i++) {
        for (const Check *check = all[i].items; check < all[i].items + all[i].count; check++)
            if (check->against)
                value_put(own, check->against->text,
                          golden_find(value_get(goldens, check->against->text), subject, arena));
    }
    return own->length ? rules_with(arena, subject->rules, "golden", own) : subject->rules;
}
