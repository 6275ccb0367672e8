#include "analysis/unpaired.h"

#include "analysis/run_findings.h"
#include "base/text.h"
#include "stats/unpaired.h"

/* A run with both labels would be held against itself. */
static void drop_shared_runs(RunSet *set, const RunSet *other) {
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++)
        if (!text_equal(value_get_text(set->runs[i].labels, other->label), other->label_value))
            set->runs[kept++] = set->runs[i];
    set->count = kept;
}

/* Takes every run with each label, if both sides have enough of them for a test. */
static bool widen_sets(RunComparison *comparison, Error *error) {
    RunSet control = comparison->control, treatment = comparison->treatment;
    Arena *arena = comparison->findings->arena;
    if (!control.label || !treatment.label) return true;
    if (!run_set_add_earlier(comparison->store, &control, arena, error)) return false;
    if (!run_set_add_earlier(comparison->store, &treatment, arena, error)) return false;
    drop_shared_runs(&control, &treatment);
    drop_shared_runs(&treatment, &control);
    if (control.count < LEAST_RUNS_A_SIDE || treatment.count < LEAST_RUNS_A_SIDE) return true;
    comparison->control = control;
    comparison->treatment = treatment;
    return true;
}

/* False if a side has no number. */
static bool test_metric(const RunComparison *comparison, MetricHistory *history) {
    history->control_count = medians_close_gaps(history->control, comparison->control.count);
    history->treatment_count = medians_close_gaps(history->treatment, comparison->treatment.count);
    if (!history->control_count || !history->treatment_count) return false;
    if (history->control_trials.count && history->treatment_trials.count) {
        TrialValues before = history->control_trials, after = history->treatment_trials;
        history->estimate = stats_two_runs(before.values, before.count, after.values, after.count, &history->design);
        return true;
    }
    const double *control = history->control, *treatment = history->treatment;
    /* An exact metric has no noise, so older runs could only outvote a real change. */
    if (history->design.is_exact) {
        control += history->control_count - 1;
        treatment += history->treatment_count - 1;
        history->control_count = history->treatment_count = 1;
    }
    history->estimate =
        stats_unpaired(control, history->control_count, treatment, history->treatment_count, &history->design);
    return true;
}

static void test_all_metrics(const RunComparison *comparison) {
    Estimate **estimates = NULL;
    size_t count = 0;
    for (size_t i = 0; i < comparison->case_count; i++) {
        for (size_t j = 0; j < comparison->cases[i].metric_count; j++) {
            MetricHistory *history = &comparison->cases[i].metrics[j];
            if (test_metric(comparison, history))
                *ARENA_APPEND(comparison->findings->arena, estimates, count) = &history->estimate;
        }
    }
    /* The p-values of two runs' trials know nothing of how the machine has moved, so they make nothing sure. */
    if (comparison->control.count > 1) stats_holm(estimates, count);
}

bool unpaired_compare(Store *store, Run *run, const UnpairedRequest *request, Findings *findings, Error *error) {
    Run control;
    if (!store_find_run(store, request->control, NULL, findings->arena, &control, error)) return false;
    RunComparison comparison = {
        .store = store,
        .findings = findings,
        .kind = COMPARISON_UNPAIRED,
        .run = run,
        .control = run_set_of_one(findings->arena, request->control, &control),
        .treatment = run_set_of_one(findings->arena, request->treatment, run),
        .overrides = request->overrides,
        .patterns = patterns_compile(findings->arena, request->patterns, error),
    };
    if (!comparison.patterns) return false;
    if (request->control_name) comparison.control.name = request->control_name;
    if (request->treatment_name) comparison.treatment.name = request->treatment_name;
    if (!widen_sets(&comparison, error)) return false;
    if (!run_comparison_read(&comparison, error)) return false;
    const Value *unused = patterns_first_unused(comparison.patterns);
    if (unused) return fail_input(error, "the pattern \"%s\" matches no case of either side", unused->text);
    if (!run_comparison_fill_control(&comparison, error)) return false;
    test_all_metrics(&comparison);
    run_comparison_add_findings(&comparison);
    return true;
}
