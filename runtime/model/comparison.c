#include "model/comparison.h"

#include "base/text.h"

static const char *const KIND_NAMES[] = {
    [COMPARISON_PAIRED] = "paired", [COMPARISON_UNPAIRED] = "unpaired", [COMPARISON_HISTORY] = "history"};

Verdict comparison_verdict(const Comparison *comparison) { return verdict_of(comparison->estimate.evidence); }

Subject subject_of(Arena *arena, const CaseTree *tree, const Case *member) {
    bool is_child = member != tree->cases;
    return (Subject){
        .id = arena_text(arena, member->id),
        .class_name = arena_text(arena, member->class_name),
        .method = arena_text(arena, member->method),
        .device = arena_text(arena, member->device),
        .variant = arena_text(arena, member->variant),
        .parent_id = is_child ? arena_text(arena, tree->cases->id) : NULL,
        .parent_method = is_child ? arena_text(arena, tree->cases->method) : NULL,
        .gates = member->rules->gates,
        .fail_on = rules_fail_on(member->rules),
    };
}

/* A suspect run has not been cleared either, so it counts as inconclusive. */
bool comparison_fails_gate(const Comparison *comparison) {
    FailOn fail_on = comparison->subject.fail_on;
    Verdict verdict = comparison_verdict(comparison);
    if (verdict == VERDICT_WORSE) return fail_on.worse && !comparison->is_accepted;
    return fail_on.inconclusive && (verdict == VERDICT_INCONCLUSIVE || verdict == VERDICT_SUSPECT);
}

bool comparison_wants_causes(const Comparison *comparison) {
    return comparison_verdict(comparison) != VERDICT_SAME && !text_equal(comparison->metric, FAILED_ATTEMPTS);
}

/* A figure that has turned NaN is worse than any, so it fails whatever the gate was asked to fail on. */
bool gap_fails_gate(const Gap *gap) {
    if (gap->is_not_finite && fail_on_is_set(gap->subject.fail_on)) return true;
    return gap->subject.fail_on.missing && !gap->is_new && !gap->is_accepted;
}

Value *comparison_to_value(Arena *arena, const Comparison *comparison) {
    const Estimate *estimate = &comparison->estimate;
    bool is_paired = comparison->kind == COMPARISON_PAIRED;
    Value *map = value_map(arena);
    value_put_text(map, "case", comparison->subject.id);
    value_put_text(map, "device", comparison->subject.device);
    if (!is_paired) value_put_text(map, "variant", comparison->subject.variant);
    value_put_text(map, "metric", comparison->metric);
    value_put_text(map, "unit", comparison->unit);
    value_put_text(map, "control", comparison->control);
    value_put_text(map, "treatment", comparison->treatment);
    value_put_number(map, "control_median", estimate->control);
    value_put_number(map, "treatment_median", estimate->treatment);
    value_put_number(map, "ratio", estimate->ratio);
    value_put_number(map, "low", estimate->low);
    value_put_number(map, "high", estimate->high);
    value_put_text(map, "kind", KIND_NAMES[comparison->kind]);
    if (is_paired) {
        value_put_number(map, "pairs", (double)estimate->pairs);
        value_put_number(map, "more_pairs", estimate->more_pairs);
    } else {
        value_put_number(map, "control_runs", (double)comparison->control_runs);
        value_put_number(map, "treatment_runs", (double)comparison->treatment_runs);
        value_put_number(map, "p", estimate->p_value);
        value_put_number(map, "drift", estimate->drift);
        value_put_text(map, "control_run", comparison->control_run);
        value_put_text(map, "control_commit", comparison->control_commit);
    }
    value_put_text(map, "verdict", verdict_name(comparison_verdict(comparison)));
    value_put_text(map, "better", better_name(comparison->better == BETTER_HIGHER ? BETTER_HIGHER : BETTER_LOWER));
    value_put_number(map, "threshold", comparison->threshold);
    if (estimate->is_of_mean) value_put_text(map, "basis", "mean");
    value_put(map, "accepted", value_flag(arena, comparison->is_accepted));
    value_put(map, "fails_gate", value_flag(arena, comparison_fails_gate(comparison)));
    if (comparison->causes.is_known) value_put(map, "causes", causes_to_value(arena, comparison->causes));
    return map;
}

Value *gap_to_value(Arena *arena, const Gap *gap) {
    Value *map = value_map(arena);
    value_put_text(map, "case", gap->subject.id);
    value_put_text(map, "device", gap->subject.device);
    value_put_text(map, "variant", gap->subject.variant);
    value_put_text(map, "metric", gap->metric);
    value_put_text(map, "reason", gap->reason);
    value_put(map, "new", value_flag(arena, gap->is_new));
    value_put(map, "accepted", value_flag(arena, gap->is_accepted));
    value_put(map, "fails_gate", value_flag(arena, gap_fails_gate(gap)));
    return map;
}
