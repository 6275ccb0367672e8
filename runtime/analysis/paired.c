#include "analysis/paired.h"

#include <string.h>

#include "analysis/cases.h"
#include "analysis/judged.h"
#include "base/text.h"
#include "base/units.h"
#include "stats/paired.h"

/* The cases of one side, to be found by what they are called on every side alike. */
typedef struct {
    const CaseTree *tree;
    Names names;
    const Case **cases;
} Side;

/* The values of the trials that have the same number on both sides, in the treatment's unit. */
typedef struct {
    double *control, *treatment;
    size_t count;
} Pairs;

const char *paired_group_key(Arena *arena, const Case *side) {
    const char *group = case_group_key(arena, side->class_name, side->method, side->params, side->rules->compare.by);
    return arena_format(arena, "%s\n%s", group, side->device ? side->device : "");
}

/* Sides differ in their method or in one parameter, so both are left out of a case's name within its tree. */
static const char *name_within_tree(Arena *arena, const CaseTree *tree, const Case *member) {
    const char *method = member->method, *parent_method = tree->cases->method, *by = member->rules->compare.by;
    if (text_starts(method, parent_method)) method += strlen(parent_method);
    return case_key(arena, NULL, method, by ? value_without(arena, member->params, by) : member->params);
}

static Side side_new(Arena *arena, const CaseTree *tree) {
    Side side = {tree, names_new(arena), arena_allocate(arena, tree->count * sizeof(Case *))};
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++)
        side.cases[names_add(side.names, name_within_tree(arena, tree, member))] = member;
    return side;
}

/* The case of `side` that corresponds to a member of the other side's tree, or NULL. */
static const Case *counterpart(Arena *arena, const Side *side, const CaseTree *other, const Case *member) {
    size_t position = names_find(side->names, name_within_tree(arena, other, member));
    return position == NOT_FOUND ? NULL : side->cases[position];
}

static Pairs pair_up(Arena *arena, const MetricSummary *control, const MetricSummary *treatment) {
    Pairs pairs = {arena_allocate(arena, treatment->count * sizeof(double)),
                   arena_allocate(arena, treatment->count * sizeof(double)), 0};
    size_t next = 0;
    for (size_t i = 0; control && i < control->count; i++) {
        while (next < treatment->count && treatment->trial_numbers[next] < control->trial_numbers[i]) next++;
        if (next == treatment->count || treatment->trial_numbers[next] != control->trial_numbers[i]) continue;
        double converted = control->values[i];
        if (!units_convert(&converted, control->unit, treatment->unit)) return (Pairs){0};
        pairs.control[pairs.count] = converted;
        pairs.treatment[pairs.count] = treatment->values[next];
        pairs.count++;
    }
    return pairs;
}

static bool is_gated(const Case *member) { return member->rules->gates && member->rules->compare.fails_on_worse; }

static void compare_metric(const Side *control, const CaseTree *treatment, JudgedMetric judged, size_t judged_count,
                           Findings *findings) {
    Arena *arena = treatment->arena;
    const MetricSummary *metric = judged.metric, *control_metric = NULL;
    const Case *control_case = counterpart(arena, control, treatment, judged.owner);
    if (control_case && case_is_usable(control->tree, control_case))
        control_metric = metrics_find(&control_case->metrics, metric->name);

    Pairs pairs = pair_up(arena, control_metric, metric);
    Value *warnings = findings_warnings_of(findings, judged.owner);
    if (!pairs.count) {
        warnings_add(warnings,
                     arena_format(arena,
                                  "%s has no verdict, since the control has no numbers that it can be held against",
                                  metric->name));
        return;
    }
    warn_of_unknown_direction(metric, warnings);

    Design design = judged_metric_design(judged, judged_count);
    bool is_final = control->tree->cases->status == STATUS_OK && treatment->cases->status == STATUS_OK;
    findings_add(findings, (Comparison){
                               .kind = COMPARISON_PAIRED,
                               .case_id = judged.owner->id,
                               .device = judged.owner->device,
                               .variant = judged.owner->variant,
                               .metric = metric->name,
                               .unit = metric->unit,
                               .control = control->tree->cases->pairing.side,
                               .treatment = judged.owner->pairing.side,
                               .estimate = stats_paired(pairs.control, pairs.treatment, pairs.count, &design, is_final),
                               .is_gated = is_gated(judged.owner),
                           });
}

static void warn_of_control_only(Findings *findings, const Case *warned, const char *what) {
    warnings_add(findings_warnings_of(findings, warned),
                 arena_format(findings->arena, "%s has no verdict, since only the control reports it", what));
}

/* A case or a metric that only the control reports would otherwise leave the gate unnoticed. */
static void warn_of_vanished(const CaseTree *control, const CaseTree *treatment, Findings *findings) {
    Arena *arena = treatment->arena;
    Side side = side_new(arena, treatment);
    for (const Case *member = control->cases; member < control->cases + control->count; member++)
        if (case_is_usable(control, member) && !counterpart(arena, &side, control, member))
            warn_of_control_only(findings, treatment->cases, member->id);

    JudgedMetrics judged = judged_metrics(control);
    for (size_t i = 0; i < judged.count; i++) {
        JudgedMetric lost = judged.items[i];
        const Case *own = counterpart(arena, &side, control, lost.owner);
        if (!case_is_usable(control, lost.owner) || !lost.metric->count || !own || own->status != STATUS_OK) continue;
        if (!metric_has_number(metrics_find(&own->metrics, lost.metric->name)))
            warn_of_control_only(findings, own, lost.metric->name);
    }
}

void paired_compare(const CaseTree *control, const CaseTree *treatment, Findings *findings) {
    const Case *parent = treatment->cases;
    if (!case_is_usable(treatment, parent)) return;
    if (!control) {
        warnings_add(findings_warnings_of(findings, parent), "it has no verdict, since its control is not in the run");
        return;
    }
    if (!case_is_usable(control, control->cases)) return;

    JudgedMetrics judged = judged_metrics(treatment);
    warn_of_unjudged_metrics(treatment, judged, findings_warnings_of(findings, parent));
    if (parent->status == STATUS_OK) warn_of_vanished(control, treatment, findings);
    Side control_side = side_new(treatment->arena, control);
    for (size_t i = 0; i < judged.count; i++)
        if (case_is_usable(treatment, judged.items[i].owner))
            compare_metric(&control_side, treatment, judged.items[i], judged.count, findings);
}

bool paired_owes_verdict(const CaseTree *control, const CaseTree *treatment) {
    if (control && control->cases->status != STATUS_OK) return false;
    return is_gated(treatment->cases) && treatment->cases->status == STATUS_OK;
}

void paired_warn_of_failed_control(const CaseTree *control, Findings *findings) {
    for (const Case *member = control->cases; member < control->cases + control->count; member++)
        if (status_is_bad(member->status) && case_may_fail(member))
            warnings_add(findings_warnings_of(findings, member), "the control did not pass, so there is no verdict");
}
