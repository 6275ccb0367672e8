#include "analysis/run_findings.h"

static bool has_verdict(const MetricHistory *history) { return history->control_count && history->treatment_count; }

static bool case_has_verdict(const ComparedCase *compared) {
    for (size_t i = 0; i < compared->metric_count; i++)
        if (has_verdict(&compared->metrics[i])) return true;
    return false;
}

static void add_comparison(const RunComparison *comparison, const ComparedCase *compared,
                           const MetricHistory *history) {
    const Run *control = &comparison->control.runs[comparison->control.count - 1];
    findings_add(comparison->findings, (Comparison){
                                           .kind = comparison->kind,
                                           .subject = compared->subject,
                                           .metric = history->metric,
                                           .unit = history->unit,
                                           .better = history->better,
                                           .threshold = history->design.threshold,
                                           .control = comparison->control.name,
                                           .treatment = comparison->treatment.name,
                                           .control_run = control->id,
                                           .control_commit = run_commit(control),
                                           .control_runs = history->control_count,
                                           .treatment_runs = history->treatment_count,
                                           .estimate = history->estimate,
                                           .causes = compared->causes,
                                       });
}

/* NULL for a metric that the change may simply have added. */
static const char *why_control_lacks(const MetricHistory *history) {
    if (history->has_unlike_unit) return "the units do not convert";
    if (history->has_unlike_basis) return "the control measured it in another way";
    return history->is_expected ? "the control has no numbers for it" : NULL;
}

static void add_metrics(const RunComparison *comparison, const ComparedCase *compared) {
    Findings *findings = comparison->findings;
    for (size_t i = 0; i < compared->metric_count; i++) {
        const MetricHistory *history = &compared->metrics[i];
        if (has_verdict(history)) {
            add_comparison(comparison, compared, history);
            continue;
        }
        if (!history->control_count && compared->is_in_control)
            warnings_add(findings->run_warnings,
                         arena_format(findings->arena,
                                      "%s: %s has no verdict, since %s has no numbers to hold it against",
                                      compared->name, history->metric, comparison->control.name));
        const char *reason = why_control_lacks(history);
        if (reason && case_has_verdict(compared))
            findings_add_gap(findings, (Gap){compared->subject, history->metric, reason});
    }
}

static bool has_judged_child(const RunComparison *comparison, const ComparedCase *parent) {
    const ComparedCase *end = comparison->cases + comparison->case_count;
    for (const ComparedCase *child = parent + 1; child < end && !child->is_parent; child++)
        if (child->metric_count) return true;
    return false;
}

/* The gap, but for its subject, of a case without a verdict. It has no reason if the case was never to have one.
   A control that shares no case with the run is the wrong one, and does not show that they are all new. */
static Gap gap_of_case(const RunComparison *comparison, const ComparedCase *compared, bool is_anything_compared) {
    if (compared->expects_failure) return (Gap){0};
    if (status_is_bad(compared->status)) return (Gap){.reason = "the treatment did not pass"};
    if (compared->status == STATUS_SKIPPED) return (Gap){.reason = "the treatment was skipped or has not run"};
    if (!compared->metric_count) {
        if (!compared->is_parent || has_judged_child(comparison, compared)) return (Gap){0};
        return (Gap){.reason = "it has no metric that is judged; --metric names one"};
    }
    if (compared->is_in_control || compared->awaits_control)
        return (Gap){.reason = "the control has no numbers for it"};
    return (Gap){.reason = "the control has no such case", .is_new = is_anything_compared};
}

/* A gate must not pass for want of a verdict. A control that failed is excused, since the change may be the cure. */
static void demand_verdict(const RunComparison *comparison, const ComparedCase *compared) {
    FailOn fail_on = compared->subject.fail_on;
    if (!fail_on_is_set(fail_on) || fail_on.missing || !compared->is_parent) return;
    /* In a run against a baseline, a case that did not pass has an exit code of its own. */
    if (comparison->kind == COMPARISON_HISTORY && compared->status != STATUS_OK) return;
    findings_warn_of_no_verdict(comparison->findings);
    bool is_excused = compared->has_failed_in_control && compared->status == STATUS_OK;
    if (!is_excused) comparison->findings->lacks_verdict = true;
}

void run_comparison_add_findings(const RunComparison *comparison) {
    bool is_anything_compared = false, has_gated_verdict = false;
    for (size_t i = 0; i < comparison->case_count; i++) {
        const ComparedCase *compared = &comparison->cases[i];
        add_metrics(comparison, compared);
        if (!case_has_verdict(compared)) continue;
        is_anything_compared = true;
        if (fail_on_is_set(compared->subject.fail_on)) has_gated_verdict = true;
    }
    for (size_t i = 0; i < comparison->case_count; i++) {
        const ComparedCase *compared = &comparison->cases[i];
        if (case_has_verdict(compared)) continue;
        Gap gap = gap_of_case(comparison, compared, is_anything_compared);
        gap.subject = compared->subject;
        if (gap.reason) findings_add_gap(comparison->findings, gap);
        if (!has_gated_verdict) demand_verdict(comparison, compared);
    }
}
