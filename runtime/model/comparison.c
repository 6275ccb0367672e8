#include "model/comparison.h"

static const char *const KIND_NAMES[] = {
    [COMPARISON_PAIRED] = "paired", [COMPARISON_UNPAIRED] = "unpaired", [COMPARISON_HISTORY] = "history"};

Verdict comparison_verdict(const Comparison *comparison) { return verdict_of(comparison->estimate.evidence); }

Value *comparison_to_value(Arena *arena, const Comparison *comparison) {
    const Estimate *estimate = &comparison->estimate;
    bool is_paired = comparison->kind == COMPARISON_PAIRED;
    Value *map = value_map(arena);
    value_put_text(map, "case", comparison->case_id);
    value_put_text(map, "device", comparison->device);
    if (!is_paired) value_put_text(map, "variant", comparison->variant);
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
    }
    value_put_text(map, "verdict", verdict_name(comparison_verdict(comparison)));
    return map;
}
