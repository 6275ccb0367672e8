#include "analysis/baseline.h"

#include <math.h>

#include "analysis/run_findings.h"
#include "base/text.h"
#include "stats/unpaired.h"

/* Where the run before the judged one stands. Only it can confirm a slowdown. */
typedef enum {
    PREVIOUS_NONE,     /* there is none, or it is older than the baseline and so was held against another window */
    PREVIOUS_BASELINE, /* it is the baseline, and so the last run of the history */
    PREVIOUS_NEWER,    /* it is newer than the history */
} Previous;

bool baseline_choose(Store *store, const char *reference, Arena *arena, Run *run, Error *error) {
    Run found;
    if (!store_find_run(store, reference, NULL, arena, &found, error)) return error_prefix(error, "--baseline: ");
    Value *baseline = value_map(arena);
    if (run_commit(&found)) value_put_text(baseline, "commit", run_commit(&found));
    value_put_text(baseline, "run", found.id);
    value_put_text(baseline, "reference", reference);
    value_put(run->environment, "baseline", baseline);
    return true;
}

bool baseline_failed_gate(const Value *environment) {
    return text_equal(value_get_text(value_get(environment, "baseline"), "gate"), "failed");
}

void baseline_note_gate(Run *run, bool has_failed) {
    if (!value_get(run->environment, "baseline") || has_failed == baseline_failed_gate(run->environment)) return;
    run_note(run, "baseline", "gate", has_failed ? "failed" : NULL);
}

static bool is_suspect(const MetricHistory *history, size_t run_count, double median) {
    if (isnan(median) || !run_count) return false;
    return verdict_of(stats_newest(history->control, run_count, median, &history->design).evidence) == VERDICT_SUSPECT;
}

/* If the previous run was suspect, the newest is held against the same window, and can confirm it. */
static void test_metric(const RunComparison *comparison, MetricHistory *history, Previous previous) {
    size_t run_count = history->control_count = medians_close_gaps(history->control, comparison->control.count);
    double newest = history->treatment[comparison->treatment.count - 1];
    if (!run_count || isnan(newest)) return;

    size_t previous_run_count = run_count;
    double previous_median = NAN;
    if (previous == PREVIOUS_NEWER) previous_median = history->treatment[0];
    if (previous == PREVIOUS_BASELINE) {
        previous_run_count = run_count - 1;
        previous_median = history->control[previous_run_count];
    }
    bool can_confirm = is_suspect(history, previous_run_count, previous_median);

    history->estimate =
        stats_newest(history->control, can_confirm ? previous_run_count : run_count, newest, &history->design);
    history->control_count = history->estimate.pairs;
    history->treatment_count = 1;
    if (can_confirm && verdict_of(history->estimate.evidence) == VERDICT_SUSPECT) {
        history->estimate.evidence.needs_confirmation = false;
        history->treatment_count = 2;
    }
}

static Previous place_previous_run(const RunSet *latest, const Run *baseline) {
    if (latest->count < 2 || latest->runs[0].started < baseline->started) return PREVIOUS_NONE;
    return latest->runs[0].row == baseline->row ? PREVIOUS_BASELINE : PREVIOUS_NEWER;
}

static bool are_of_one_machine(const Run *left, const Run *right) {
    return text_equal(value_get_text(left->environment, "host"), value_get_text(right->environment, "host")) &&
           text_equal(value_get_text(left->environment, "cpu"), value_get_text(right->environment, "cpu"));
}

/* A slower machine's runs would hide a slowdown. Hosts that change with every job have only each other's runs. */
static void keep_own_machine(RunSet *history, const Run *run) {
    if (!are_of_one_machine(&history->runs[history->count - 1], run)) return;
    size_t kept = 0;
    for (size_t i = 0; i < history->count; i++)
        if (are_of_one_machine(&history->runs[i], run)) history->runs[kept++] = history->runs[i];
    history->count = kept;
}

/* The treatment is this run and the one before it with its value of the label, so one branch confirms no other. */
static bool find_runs(RunComparison *comparison, Error *error) {
    Arena *arena = comparison->findings->arena;
    RunSet *latest = &comparison->treatment;
    Run previous;
    if (!store_previous_run(comparison->store, comparison->run, comparison->control.label, arena, &previous, error))
        return false;
    latest->name = "this run";
    if (previous.row) *ARENA_APPEND(arena, latest->runs, latest->count) = previous;
    *ARENA_APPEND(arena, latest->runs, latest->count) = *comparison->run;
    if (!run_set_add_earlier(comparison->store, &comparison->control, arena, error)) return false;
    keep_own_machine(&comparison->control, comparison->run);
    return true;
}

static void note_lost_baseline(const Run *run, const char *id, bool needs_verdict, Findings *findings) {
    findings->has_lost_breach = baseline_failed_gate(run->environment);
    if (needs_verdict && !findings->has_lost_breach) findings->lacks_verdict = true;
    const char *outcome = findings->has_lost_breach ? "; the gate failed when the run was held against it" : "";
    warnings_add(findings->run_warnings,
                 arena_format(findings->arena, "its baseline, run %.8s, is not in this workspace%s", id, outcome));
}

bool baseline_compare(Store *store, const Run *run, bool needs_verdict, Findings *findings, Error *error) {
    Arena *arena = findings->arena;
    const Value *chosen = value_get(run->environment, "baseline");
    const char *id = value_get_text(chosen, "run"), *reference = value_get_text(chosen, "reference");
    if (!id || !reference) return true;
    bool is_stored;
    if (!store_has_run(store, id, &is_stored, error)) return false;
    if (!is_stored) {
        note_lost_baseline(run, id, needs_verdict, findings);
        return true;
    }
    Run baseline;
    if (!store_find_run(store, id, NULL, arena, &baseline, error)) return false;
    RunComparison comparison = {.store = store,
                                .findings = findings,
                                .kind = COMPARISON_HISTORY,
                                .run = run,
                                .control = run_set_of_one(arena, reference, &baseline)};
    if (!find_runs(&comparison, error) || !run_comparison_read(&comparison, error)) return false;

    Previous previous = place_previous_run(&comparison.treatment, &baseline);
    for (size_t i = 0; i < comparison.case_count; i++)
        for (size_t j = 0; j < comparison.cases[i].metric_count; j++)
            test_metric(&comparison, &comparison.cases[i].metrics[j], previous);
    run_comparison_add_findings(&comparison);
    return true;
}
