#include "analysis/findings.h"

#include "base/number.h"

void findings_add(Findings *findings, Comparison comparison) {
    const char **texts[] = {&comparison.metric, &comparison.unit, &comparison.control, &comparison.treatment,
                            &comparison.control_commit};
    for (size_t i = 0; i < COUNT_OF(texts); i++) *texts[i] = arena_text(findings->arena, *texts[i]);
    *ARENA_APPEND(findings->arena, findings->comparisons, findings->count) = comparison;
}

void findings_add_gap(Findings *findings, Gap gap) {
    gap.metric = arena_text(findings->arena, gap.metric);
    gap.reason = arena_text(findings->arena, gap.reason);
    *ARENA_APPEND(findings->arena, findings->gaps, findings->gap_count) = gap;
}

bool findings_have_gated_verdict(const Findings *findings) {
    for (size_t i = 0; i < findings->count; i++)
        if (fail_on_is_set(findings->comparisons[i].subject.fail_on)) return true;
    return false;
}

bool findings_have(const Findings *findings, Verdict verdict) {
    for (size_t i = 0; i < findings->count; i++)
        if (comparison_verdict(&findings->comparisons[i]) == verdict) return true;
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
