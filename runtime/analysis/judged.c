#include "analysis/judged.h"

#include <math.h>

#include "base/text.h"

static bool has_direction(const MetricSummary *metric) {
    return metric->better != BETTER_UNKNOWN && metric_has_number(metric);
}

static bool has_benchmark_metric(const CaseTree *tree) {
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        for (size_t i = 0; i < member->metrics.count; i++) {
            const MetricSummary *metric = &member->metrics.items[i];
            if (metric->origin == ORIGIN_BENCHMARK && has_direction(metric)) return true;
        }
    }
    return false;
}

/* The time that is judged where the benchmark reports nothing that could be. NULL if there is no need of one. */
static const MetricSummary *default_time(const CaseTree *tree) {
    if (has_benchmark_metric(tree)) return NULL;
    const MetricSummary *method_time = metrics_find(&tree->cases->metrics, METHOD_TIME);
    return method_time ? method_time : metrics_find(&tree->cases->metrics, WALL_TIME);
}

static bool has_rule_for(const Rules *rules, const char *metric) {
    for (size_t i = 0; i < rules->compare.threshold_count; i++)
        if (text_equal(rules->compare.thresholds[i].metric, metric)) return true;
    return text_index(metric, rules->compare.exact) >= 0;
}

static bool is_named(const MetricSummary *metric, const char *const *names) {
    for (; *names; names++)
        if (metric_answers_to(metric->name, *names)) return true;
    return false;
}

static bool is_judged(const Case *member, const MetricSummary *metric, const MetricSummary *time) {
    const char *const *named = member->rules->compare.metrics;
    if (named) return is_named(metric, named);
    if (member->pairing.is_duet && text_equal(metric->name, DUET_TIME)) return !member->rules->compare.is_timeboxed;
    if (metric->origin == ORIGIN_BENCHMARK || metric->origin == ORIGIN_INSTRUMENT) return has_direction(metric);
    if (metric == time) return true;
    /* A recipe that has a rule for the wall time means to gate on it, even where there is a method's time. */
    return time && !member->parent && text_equal(metric->name, WALL_TIME) && has_rule_for(member->rules, WALL_TIME);
}

JudgedMetrics judged_metrics(const CaseTree *tree) {
    JudgedMetrics judged = {0};
    const MetricSummary *time = default_time(tree);
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        for (size_t i = 0; i < member->metrics.count; i++) {
            const MetricSummary *metric = &member->metrics.items[i];
            if (is_judged(member, metric, time))
                *ARENA_APPEND(tree->arena, judged.items, judged.count) = (JudgedMetric){member, metric};
        }
    }
    return judged;
}

bool judged_metric_is_expected(JudgedMetric judged) {
    return judged.owner->rules->compare.metrics || judged.metric->origin == ORIGIN_INSTRUMENT;
}

Design judged_metric_design(JudgedMetric judged, double comparisons) {
    const Rules *rules = judged.owner->rules;
    const Pairing *pairing = &judged.owner->pairing;
    return (Design){
        .threshold = rules_threshold(rules, judged.metric->name),
        .comparisons = comparisons,
        .least = pairing->least,
        .most = pairing->most,
        .is_sequential = pairing->is_sequential,
        .is_higher_better = judged.metric->better == BETTER_HIGHER,
        .is_exact = text_index(judged.metric->name, rules->compare.exact) >= 0,
        .drift = rules->compare.drift,
    };
}

/* Even so, the sides' names and paths move a count of instructions a little, which no threshold should blame. */
void design_make_exact(Design *design) {
    const double least_threshold = 1e-4;
    design->is_exact = true;
    design->threshold = fmax(design->threshold, least_threshold);
}

bool judged_metrics_have(JudgedMetrics judged, const char *name) {
    for (size_t i = 0; i < judged.count; i++)
        if (metric_answers_to(judged.items[i].metric->name, name)) return true;
    return false;
}

static bool is_reported(const CaseTree *tree, const char *name) {
    for (size_t i = 0; i < tree->count; i++)
        if (metric_has_number(metrics_find(&tree->cases[i].metrics, name))) return true;
    return false;
}

void warn_of_unjudged_metrics(const CaseTree *tree, JudgedMetrics judged, Value *warnings) {
    const CompareRules *compare = &tree->cases->rules->compare;
    if (compare->metrics) {
        if (tree->cases->status != STATUS_OK) return;
        for (const char *const *name = compare->metrics; *name; name++)
            if (!judged_metrics_have(judged, *name))
                warnings_add(warnings, arena_format(tree->arena, "there is no metric \"%s\" to compare", *name));
        return;
    }
    for (size_t i = 0; compare->is_timeboxed && i < tree->cases->metrics.count; i++) {
        const MetricSummary *metric = &tree->cases->metrics.items[i];
        if (metric->origin == ORIGIN_BENCHMARK && metric->better == BETTER_UNKNOWN && metric_has_number(metric))
            warnings_add(warnings,
                         arena_format(tree->arena, "%s has no verdict, since it has no `better`", metric->name));
    }
    for (const char *const *name = compare->exact; *name; name++)
        if (is_reported(tree, *name) && !judged_metrics_have(judged, *name))
            warnings_add(warnings,
                         arena_format(tree->arena,
                                      "%s is `exact`, but has no verdict unless `compare.metrics` names it", *name));
    for (size_t i = 0; i < compare->threshold_count; i++) {
        const char *name = compare->thresholds[i].metric;
        if (is_reported(tree, name) && !judged_metrics_have(judged, name))
            warnings_add(warnings,
                         arena_format(tree->arena,
                                      "%s has a threshold, but no verdict unless `compare.metrics` names it", name));
    }
}

void warn_of_unknown_direction(const MetricSummary *metric, Value *warnings) {
    if (metric->better != BETTER_UNKNOWN) return;
    warnings_add(warnings,
                 arena_format(warnings->arena, "%s has no `better`, so lower is taken as better", metric->name));
}

bool case_tree_is_precise(const CaseTree *tree, double precision) {
    JudgedMetrics judged = judged_metrics(tree);
    for (size_t i = 0; i < judged.count; i++) {
        const Summary *summary = &judged.items[i].metric->summary;
        if (!summary->count) continue;
        double half_width = (summary->median_high - summary->median_low) / 2;
        if (isnan(half_width) || half_width > precision * fabs(summary->median)) return false;
    }
    return true;
}
