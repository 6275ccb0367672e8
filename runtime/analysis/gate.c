#include "analysis/gate.h"

static const char *const STATUS_NAMES[] = {[GATE_NONE] = "none", [GATE_PASSED] = "passed", [GATE_FAILED] = "failed"};

bool gate_has_breach(const Gate *gate) {
    return gate->worse || gate->inconclusive || gate->missing || gate->has_lost_breach;
}

Gate gate_settle(const Findings *findings, GateContext context) {
    Gate gate = {.has_lost_breach = findings->has_lost_breach};
    bool is_asked = findings->lacks_verdict || gate.has_lost_breach || findings_have_gated_verdict(findings);
    for (size_t i = 0; i < findings->count; i++) {
        const Comparison *comparison = &findings->comparisons[i];
        if (!comparison_fails_gate(comparison)) continue;
        if (comparison_verdict(comparison) == VERDICT_WORSE) gate.worse++;
        else gate.inconclusive++;
    }
    for (size_t i = 0; i < findings->gap_count; i++) {
        if (fail_on_is_set(findings->gaps[i].subject.fail_on)) is_asked = true;
        if (gap_fails_gate(&findings->gaps[i])) gate.missing++;
    }

    if (!is_asked || (context.is_unfinished && !gate.worse)) gate.status = GATE_NONE;
    else if (gate_has_breach(&gate) || findings->lacks_verdict || context.has_failed) gate.status = GATE_FAILED;
    else gate.status = GATE_PASSED;
    return gate;
}

static Value *names_to_list(Arena *arena, Names names) {
    Value *list = value_list(arena);
    for (size_t i = 0; i < names_count(names); i++) value_push_text(list, names_at(names, i));
    return list;
}

Value *gate_to_value(Arena *arena, const Gate *gate, const Findings *findings) {
    Names missing = names_new(arena), accepted = names_new(arena), added = names_new(arena);
    size_t compared = 0;
    for (size_t i = 0; i < findings->count; i++) {
        const Comparison *comparison = &findings->comparisons[i];
        if (comparison->subject.gates) compared++;
        if (comparison->is_accepted) names_add(accepted, comparison->subject.id);
    }
    Value *gaps = value_list(arena);
    for (size_t i = 0; i < findings->gap_count; i++) {
        const Gap *gap = &findings->gaps[i];
        value_push(gaps, gap_to_value(arena, gap));
        if (gap->is_new) names_add(added, gap->subject.id);
        else if (gap->is_accepted) names_add(accepted, gap->subject.id);
        else if (gap->subject.gates) names_add(missing, gap->subject.id);
    }

    Value *map = value_map(arena);
    value_put_text(map, "status", STATUS_NAMES[gate->status]);
    value_put_number(map, "compared", (double)compared);
    value_put(map, "missing", names_to_list(arena, missing));
    value_put(map, "accepted", names_to_list(arena, accepted));
    value_put(map, "new", names_to_list(arena, added));
    value_put(map, "gaps", gaps);
    return map;
}
