#include "analysis/findings.h"

#include "base/number.h"

void findings_add(Findings *findings, Comparison comparison) {
    const char **texts[] = {&comparison.metric,    &comparison.unit,        &comparison.control,
                            &comparison.treatment, &comparison.control_run, &comparison.control_commit};
    for (size_t i = 0; i < COUNT_OF(texts); i++) *texts[i] = arena_text(findings->arena, *texts[i]);
    *ARENA_APPEND(findings->arena, findings->comparisons, findings->count) = comparison;
}

void findings_add_gap(Findings *findings, Gap gap) {
    gap.metric = arena_text(findings->arena, gap.metric);
    gap.reason = arena_text(findings->arena, gap.reason);
    *ARENA_APPEND(findings->arena, findings->gaps, findings->gap_count) = gap;
}

void findings_add_named_gaps(Findings *findings, const CaseTree *tree, JudgedMetrics judged) {
    const char *const *named = tree->cases->rules->compare.metrics;
    if (!named || !judged.count || tree->cases->status != STATUS_OK) return;
    for (; *named; named++) {
        if (judged_metrics_have(judged, *named)) continue;
        findings_add_gap(findings, (Gap){.subject = subject_of(findings->arena, tree, tree->cases),
                                         .metric = *named,
                                         .reason = "no case has that metric",
                                         .is_of_named_metric = true});
    }
}

void findings_drop_excused_gaps(Findings *findings) {
    Arena *scratch = arena_new();
    Names known = names_new(scratch);
    for (size_t i = 0; i < findings->count; i++) names_add(known, findings->comparisons[i].metric);
    for (size_t i = 0; i < findings->gap_count; i++)
        if (findings->gaps[i].metric && !findings->gaps[i].is_of_named_metric)
            names_add(known, findings->gaps[i].metric);
    size_t kept = 0;
    for (size_t i = 0; i < findings->gap_count; i++) {
        Gap gap = findings->gaps[i];
        if (!gap.is_of_named_metric || names_find(known, gap.metric) == NOT_FOUND) findings->gaps[kept++] = gap;
    }
    findings->gap_count = kept;
    arena_free(scratch);
}

bool findings_have_gated_verdict(const Findings *findings) {
    for (size_t i = 0; i < findings->count; i++)
        if (fail_on_is_set(findings->comparisons[i].subject.fail_on) && !findings->comparisons[i].is_withheld)
            return true;
    return false;
}

bool findings_have(const Findings *findings, Verdict verdict) {
    for (size_t i = 0; i < findings->count; i++)
        if (comparison_verdict(&findings->comparisons[i]) == verdict) return true;
    return false;
}

bool findings_await_pairs(const Findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        const Comparison *comparison = &findings->comparisons[i];
        if (comparison_verdict(comparison) == VERDICT_INCONCLUSIVE && !comparison->is_withheld) return true;
    }
    return false;
}

Value *findings_warnings_of(Findings *findings, const Case *member) {
    NumberText row = number_format((double)member->row);
    if (!value_get(findings->case_warnings, row.text))
        value_put(findings->case_warnings, row.text, value_list(findings->arena));
    return (Value *)value_get(findings->case_warnings, row.text);
}

void findings_give_warnings(const Findings *findings, Case *member) {
    if (!findings->case_warnings->length) return;
    warnings_add_all(member->warnings, value_get(findings->case_warnings, number_format((double)member->row).text));
}

void findings_warn_of_no_verdict(Findings *findings) {
    warnings_add(findings->run_warnings, "`fail_on` asks for a verdict, but no metric could be compared");
}
