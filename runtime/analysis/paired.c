#include "analysis/paired.h"

#include <math.h>

#include "analysis/cases.h"
#include "analysis/causes.h"
#include "analysis/duet.h"
#include "analysis/judged.h"
#include "analysis/pairs.h"
#include "base/text.h"
#include "stats/paired.h"

/* With fewer pairs that differ in their failures, the sign test cannot reach 5%, and so takes no share of it. */
enum { LEAST_PAIRS_THAT_DIFFER = 5 };
/* An excess of failures in this share of the pairs keeps the trials going, until it is sure or has thinned out. */
#define NOTABLE_EXCESS_OF_FAILURES 0.05
/* Where the sides stand in unlike folders, that alone can make a change of up to this size. */
#define REACH_OF_PATHS 0.1

typedef struct {
    JudgedMetric judged; /* the treatment's */
    Pairs pairs;
    bool is_exact; /* both sides' readings have been seen to repeat */
} PairedMetric;

/* The work on one treatment. */
typedef struct {
    const PairedSides *sides;
    Findings *findings;
    Arena *arena;
    Side control, treatment;
    PairedMetric *metrics; /* those that can be compared */
    size_t metric_count;
    Names metric_keys; /* of all that have been tried */
    bool has_gap;      /* other than a new case */
} Pairer;

const char *paired_group_key(Arena *arena, const Case *side) {
    const char *group = case_group_key(arena, side->class_name, side->method, side->params, side->rules->compare.by);
    return arena_format(arena, "%s\n%s", group, side->device ? side->device : "");
}

static Subject treatment_subject(const Pairer *pairer, const Case *member) {
    return subject_of(pairer->findings->arena, pairer->sides->treatment, member);
}

static void add_gap(Pairer *pairer, Gap gap) {
    if (!gap.is_new) pairer->has_gap = true;
    findings_add_gap(pairer->findings, gap);
}

static void warn(const Pairer *pairer, const Case *member, const char *warning) {
    warnings_add(findings_warnings_of(pairer->findings, member), warning);
}

static const char *why_side_is_unusable(Arena *arena, const char *side, const Case *member) {
    if (status_is_bad(member->status)) return arena_format(arena, "the %s did not pass", side);
    return arena_format(arena, "the %s was skipped or has not run", side);
}

static void note_metric_without_pairs(Pairer *pairer, JudgedMetric judged, const Case *control_case) {
    const char *name = judged.metric->name;
    warn(pairer, judged.owner,
         arena_format(pairer->arena, "%s has no verdict, since the control has no numbers that it can be held against",
                      name));
    Gap gap = {.subject = treatment_subject(pairer, judged.owner), .metric = name};
    if (!case_can_be_paired(pairer->control.tree, control_case))
        gap.reason = why_side_is_unusable(pairer->arena, "control", control_case);
    else if (metric_has_number(metrics_find(&control_case->metrics, name)))
        gap.reason = "no pair has it on both sides in units that convert";
    else if (judged_metric_is_expected(judged)) gap.reason = "the control has no numbers for it";
    if (gap.reason) add_gap(pairer, gap);
}

static const double CLEAR_SHARE_OF_TRIALS = 0.25;

static double share_lacking(const Side *side, const MetricSummary *metric) {
    return 1 - (double)metric->count / (double)side->passed_count;
}

/* The trials in which a loss was NaN or a target was missed drop out of the pairs, and those that are left look well.
 */
static void note_lacking_trials(Pairer *pairer, JudgedMetric judged, const MetricSummary *control_metric) {
    const MetricSummary *metric = judged.metric;
    double own = share_lacking(&pairer->treatment, metric), theirs = share_lacking(&pairer->control, control_metric);
    bool lacks_more = theirs > 0 ? own >= theirs + CLEAR_SHARE_OF_TRIALS : own > 0;
    if (metric->origin != ORIGIN_BENCHMARK || metric->is_exact || !lacks_more) return;
    add_gap(pairer, (Gap){.subject = treatment_subject(pairer, judged.owner),
                          .metric = metric->name,
                          .reason = "some of the treatment's trials have no number for it",
                          .is_not_finite = metric->has_gaps && !control_metric->has_gaps});
}

static void try_metric(Pairer *pairer, JudgedMetric judged, const Case *control_case) {
    size_t tried = names_count(pairer->metric_keys);
    const char *key = arena_format(pairer->arena, "%s\n%s", judged.owner->id, judged.metric->name);
    if (names_add(pairer->metric_keys, key) < tried) return;

    const MetricSummary *control_metric = metrics_find(&control_case->metrics, judged.metric->name);
    Pairs pairs = {0};
    if (control_metric && case_can_be_paired(pairer->control.tree, control_case))
        pairs = pairs_of_metric(pairer->arena, &pairer->control, control_metric, &pairer->treatment, judged.metric);
    if (!pairs.count) {
        note_metric_without_pairs(pairer, judged, control_case);
        return;
    }
    if (judged.metric->origin == ORIGIN_INSTRUMENT && !text_equal(control_metric->basis, judged.metric->basis)) {
        add_gap(pairer, (Gap){treatment_subject(pairer, judged.owner), judged.metric->name,
                              "the control measured it in another way"});
        return;
    }
    note_lacking_trials(pairer, judged, control_metric);
    if (control_metric->better != BETTER_UNKNOWN && control_metric->better != judged.metric->better)
        warn(pairer, judged.owner,
             arena_format(pairer->arena, "the sides disagree on the `better` of %s", judged.metric->name));
    *ARENA_APPEND(pairer->arena, pairer->metrics, pairer->metric_count) =
        (PairedMetric){judged, pairs, control_metric->is_exact && judged.metric->is_exact};
}

/* A control that passed every trial without a child shows that the child is new. */
static void note_child_of_treatment_alone(Pairer *pairer, const Case *child) {
    bool is_new = !status_is_bad(pairer->control.tree->cases->status);
    const char *reason = "the control does not report it";
    add_gap(pairer, (Gap){.subject = treatment_subject(pairer, child), .reason = reason, .is_new = is_new});
}

static void gather_treatment_metrics(Pairer *pairer) {
    const CaseTree *tree = pairer->treatment.tree;
    JudgedMetrics judged = judged_metrics(tree);
    warn_of_unjudged_metrics(tree, judged, findings_warnings_of(pairer->findings, tree->cases));
    findings_add_named_gaps(pairer->findings, tree, judged);
    for (size_t i = 0; i < judged.count; i++) {
        const Case *owner = judged.items[i].owner;
        if (!case_can_be_paired(tree, owner)) continue;
        const Case *control_case = side_counterpart(pairer->arena, &pairer->control, &pairer->treatment, owner);
        bool is_first_of_owner = i == 0 || judged.items[i - 1].owner != owner;
        if (control_case) try_metric(pairer, judged.items[i], control_case);
        else if (is_first_of_owner) note_child_of_treatment_alone(pairer, owner);
    }
}

static void note_control_alone(Pairer *pairer, const Case *warned, const char *what, Gap gap) {
    warn(pairer, warned, arena_format(pairer->arena, "%s has no verdict, since only the control reports it", what));
    gap.reason = "only the control reports it";
    add_gap(pairer, gap);
}

/* A change must not escape a verdict by dropping a metric, or by adding one that takes its place among the judged. */
static void gather_control_metrics(Pairer *pairer) {
    const CaseTree *tree = pairer->control.tree;
    JudgedMetrics judged = judged_metrics(tree);
    for (size_t i = 0; i < judged.count; i++) {
        JudgedMetric theirs = judged.items[i];
        const Case *own = side_counterpart(pairer->arena, &pairer->treatment, &pairer->control, theirs.owner);
        if (!own || !theirs.metric->count) continue;
        if (!case_can_be_paired(tree, theirs.owner) || !case_can_be_paired(pairer->treatment.tree, own)) continue;
        const char *name = theirs.metric->name;
        const MetricSummary *metric = metrics_find(&own->metrics, name);
        if (!metric_has_number(metric)) {
            Gap gap = {treatment_subject(pairer, own), name, .is_not_finite = metric && metric->has_gaps};
            note_control_alone(pairer, own, name, gap);
            continue;
        }
        MetricSummary *directed = arena_allocate(pairer->arena, sizeof *directed);
        *directed = *metric;
        if (directed->better == BETTER_UNKNOWN) directed->better = theirs.metric->better;
        try_metric(pairer, (JudgedMetric){own, directed}, theirs.owner);
    }
}

static void note_lost_children(Pairer *pairer) {
    const CaseTree *tree = pairer->control.tree;
    const Case *parent = pairer->treatment.tree->cases;
    for (const Case *child = tree->cases + 1; child < tree->cases + tree->count; child++) {
        if (!case_can_be_paired(tree, child)) continue;
        const Case *own = side_counterpart(pairer->arena, &pairer->treatment, &pairer->control, child);
        if (own && case_can_be_paired(pairer->treatment.tree, own)) continue;
        if (own) {
            const char *reason = why_side_is_unusable(pairer->arena, "treatment", own);
            add_gap(pairer, (Gap){.subject = treatment_subject(pairer, own), .reason = reason});
            continue;
        }
        Case lost = *child;
        lost.variant = parent->variant;
        lost.rules = parent->rules;
        note_control_alone(pairer, parent, child->id, (Gap){.subject = treatment_subject(pairer, &lost)});
    }
}

/* If one side has a count, the other's lack of it is a gap already. */
static void note_lacking_count(Pairer *pairer) {
    const Case *control = pairer->control.tree->cases, *parent = pairer->treatment.tree->cases;
    if (!parent->rules->counts_instructions || parent->rules->compare.metrics) return;
    if (metrics_find(&control->metrics, INSTRUCTIONS) || metrics_find(&parent->metrics, INSTRUCTIONS)) return;
    add_gap(pairer, (Gap){treatment_subject(pairer, parent), INSTRUCTIONS, "neither side has a count"});
}

/* A side with a failed trial has that status while it still runs, so its status alone does not show that it has ended.
 */
static bool have_sides_ended(const PairedSides *sides) {
    Status control = sides->control->cases->status, treatment = sides->treatment->cases->status;
    if (control == STATUS_OK) return treatment == STATUS_OK || status_is_bad(treatment);
    if (treatment == STATUS_OK) return status_is_bad(control);
    return status_is_bad(control) && status_is_bad(treatment) && run_is_finished(sides->run);
}

static Comparison comparison_new(const Pairer *pairer, const Case *owner) {
    return (Comparison){.kind = COMPARISON_PAIRED,
                        .subject = treatment_subject(pairer, owner),
                        .control = pairer->control.tree->cases->pairing.side,
                        .treatment = owner->pairing.side};
}

static void warn_of_unlike_paths(const Pairer *pairer, const Comparison *comparison) {
    const Run *run = pairer->sides->run;
    if (!run_is_against(run) || run_revision(run, WORKING_TREE)) return;
    Verdict verdict = comparison_verdict(comparison);
    bool is_sure = verdict == VERDICT_WORSE || verdict == VERDICT_BETTER;
    if (is_sure && fabs(comparison->estimate.ratio - 1) < REACH_OF_PATHS)
        warnings_add(pairer->findings->run_warnings,
                     "the sides ran in folders with unlike paths, which by itself can make a change of under 10%; "
                     "`--at .` puts them on like paths");
}

/* Whether the control has failed so often that even a large change could not have been sure, or until it was stopped.
 */
static bool has_control_cut_pairs_short(const Pairer *pairer, size_t pair_count, const Design *design) {
    const Case *control = pairer->control.tree->cases;
    if (!status_is_bad(control->status)) return false;
    return pair_count < design_fewest_pairs(design) || 2 * pair_count < pairer->treatment.passed_count ||
           control->trials[control->trial_count - 1].status != STATUS_OK;
}

/* A fixed number of trials that served a small suite no longer does once the suite has grown. */
static void warn_of_powerless_gate(const Pairer *pairer, const Comparison *comparison, const Design *design) {
    size_t needed = design_fewest_pairs(design);
    if (!comparison->subject.fail_on.worse || design->is_exact || design->most >= needed) return;
    warnings_add(pairer->findings->run_warnings,
                 arena_format(pairer->arena,
                              "with `trials: %zu` no change can be `worse`, however large; a run of this size "
                              "needs %zu, or `trials: auto`",
                              design->most, needed));
}

/* The side that is slower finishes alone, so a clock shows about half of a change. One that it is sure of is real. */
static bool is_hidden_by_duet(const Pairer *pairer, JudgedMetric judged, const Comparison *comparison) {
    const MetricSummary *metric = judged.metric;
    if (!judged.owner->pairing.is_duet || metric->origin != ORIGIN_BENCHMARK) return false;
    if (judged.owner->rules->compare.is_timeboxed) return false; /* Its sides share the CPU from start to end. */
    if (!metric->unit && metric->summary.min != metric->summary.max)
        warn(pairer, judged.owner,
             arena_format(pairer->arena, "%s has no unit; if it is a time or a rate, the duet distorts it",
                          metric->name));
    if (!duet_distorts_unit(metric->unit)) return false;
    warn(pairer, judged.owner,
         arena_format(pairer->arena, "%s includes the other side's turns in the duet, and shows about half of a change",
                      metric->name));
    Verdict verdict = comparison_verdict(comparison);
    return verdict != VERDICT_WORSE && verdict != VERDICT_BETTER;
}

static void consider_duet(const Pairer *pairer, PairedMetric paired, const Design *design, Comparison *comparison) {
    const Case *owner = paired.judged.owner;
    DuetSides sides = {pairer->arena, &pairer->control, &pairer->treatment,
                       findings_warnings_of(pairer->findings, owner)};
    bool is_final = have_sides_ended(pairer->sides);
    if (!owner->pairing.is_duet) {
        if (is_final && comparison_verdict(comparison) == VERDICT_INCONCLUSIVE) duet_suggest(&sides, comparison);
        return;
    }
    const char *objection = NULL;
    if (!owner->rules->compare.is_timeboxed && text_equal(comparison->metric, DUET_TIME))
        objection = duet_review(&sides, paired.pairs, design, is_final, comparison);
    if (owner->rules->compare.is_timeboxed && duet_distorts_unit(comparison->unit))
        objection = duet_review_timeboxed(&sides, design, comparison);
    if (objection) findings_add_gap(pairer->findings, (Gap){comparison->subject, comparison->metric, objection});
}

/* A costly instrument reads only the first trials, and the later ones add no pairs. */
static bool has_instrument_stopped(const Pairer *pairer, PairedMetric paired) {
    enum { TRIALS_WITHOUT_READING = 3 };
    if (paired.is_exact) return true;
    return paired.judged.metric->origin == ORIGIN_INSTRUMENT && paired.judged.metric->basis &&
           paired.pairs.count + TRIALS_WITHOUT_READING <= pairer->treatment.passed_count &&
           paired.pairs.count + TRIALS_WITHOUT_READING <= pairer->control.passed_count;
}

static void compare_metric(const Pairer *pairer, PairedMetric paired, double comparisons) {
    const MetricSummary *metric = paired.judged.metric;
    warn_of_unknown_direction(metric, findings_warnings_of(pairer->findings, paired.judged.owner));
    Design design = judged_metric_design(paired.judged, comparisons);
    if (paired.is_exact) design_make_exact(&design);
    Comparison comparison = comparison_new(pairer, paired.judged.owner);
    comparison.metric = metric->name;
    comparison.unit = metric->unit;
    comparison.better = metric->better;
    comparison.threshold = design.threshold;
    if (paired.judged.owner->rules->searched && !design.is_exact) {
        const char *reason = "a search gives one answer, which only `compare: {exact: [best]}` can judge";
        findings_add_gap(pairer->findings, (Gap){comparison.subject, metric->name, reason});
        return;
    }
    bool has_stopped = has_instrument_stopped(pairer, paired);
    comparison.estimate = stats_paired(paired.pairs.control, paired.pairs.treatment, paired.pairs.count, &design,
                                       has_stopped || have_sides_ended(pairer->sides));
    comparison.is_withheld = has_stopped && comparison_verdict(&comparison) == VERDICT_INCONCLUSIVE;
    if (is_hidden_by_duet(pairer, paired.judged, &comparison)) {
        findings_add_gap(pairer->findings,
                         (Gap){comparison.subject, metric->name, "a duet cannot show that it is the same"});
        return;
    }
    consider_duet(pairer, paired, &design, &comparison);
    findings_add(pairer->findings, comparison);
    warn_of_unlike_paths(pairer, &comparison);
    warn_of_powerless_gate(pairer, &comparison, &design);
    if (comparison_verdict(&comparison) == VERDICT_INCONCLUSIVE && !comparison.is_withheld &&
        has_control_cut_pairs_short(pairer, paired.pairs.count, &design))
        findings_add_gap(pairer->findings,
                         (Gap){comparison.subject, metric->name, "the control's failures left too few pairs"});
}

static bool can_failures_be_sure(Pairs failures) {
    size_t differing = 0;
    for (size_t i = 0; i < failures.count; i++)
        if (failures.control[i] != failures.treatment[i]) differing++;
    return differing >= LEAST_PAIRS_THAT_DIFFER;
}

/* Retries must not hide that the treatment fails more often. One that has failed outright needs no doubts beside that.
 */
static void compare_failures(const Pairer *pairer, Pairs failures, double comparisons) {
    const Case *parent = pairer->treatment.tree->cases;
    Design design = {.comparisons = comparisons, .least = parent->pairing.least, .most = parent->pairing.most};
    Comparison comparison = comparison_new(pairer, parent);
    comparison.metric = FAILED_ATTEMPTS;
    comparison.better = BETTER_LOWER;
    comparison.estimate = stats_paired_failures(failures.control, failures.treatment, failures.count, &design,
                                                have_sides_ended(pairer->sides));
    /* A single failure is a reason for more trials, but no finding once they are over. */
    double excess = comparison.estimate.evidence.worsening;
    bool is_single = lround(excess * (double)comparison.estimate.pairs) == 1;
    bool is_notable = excess >= NOTABLE_EXCESS_OF_FAILURES && !(is_single && have_sides_ended(pairer->sides));
    if (comparison_verdict(&comparison) == VERDICT_WORSE || (is_notable && !status_is_bad(parent->status)))
        findings_add(pairer->findings, comparison);
}

/* A profile is of the whole trial, so its causes stand beside each of the treatment's comparisons from `first` on. */
static void add_causes(const Pairer *pairer, size_t first) {
    Findings *findings = pairer->findings;
    Causes causes = causes_of_pair(findings->arena, &pairer->control, &pairer->treatment);
    for (size_t i = first; i < findings->count; i++)
        if (comparison_wants_causes(&findings->comparisons[i])) findings->comparisons[i].causes = causes;
}

static void compare_all(const Pairer *pairer) {
    size_t first = pairer->findings->count;
    const Case *parent = pairer->treatment.tree->cases;
    Pairs failures = pairs_of_failures(pairer->arena, pairer->control.tree->cases, parent);
    double treatments = fmax((double)parent->pairing.treatments - (double)pairer->sides->idle_treatments, 1);
    double comparisons = treatments * (double)(pairer->metric_count + (can_failures_be_sure(failures) ? 1 : 0));
    for (size_t i = 0; i < pairer->metric_count; i++) compare_metric(pairer, pairer->metrics[i], comparisons);
    if (failures.count) compare_failures(pairer, failures, comparisons);
    add_causes(pairer, first);
}

static bool has_passing_trials(const CaseTree *tree) {
    return case_can_be_paired(tree, tree->cases) && tree->cases->metrics.trial_count > 0;
}

static bool has_skipped_itself(const CaseTree *tree) {
    return tree->cases->status == STATUS_SKIPPED && tree->cases->trial_count &&
           tree->cases->trials->status == STATUS_SKIPPED;
}

/* The gap, but for its subject, where one side gives nothing to compare. It has no reason if both give something. */
static Gap gap_of_whole_side(const Pairer *pairer) {
    const CaseTree *control = pairer->sides->control, *treatment = pairer->sides->treatment;
    if (!has_passing_trials(treatment))
        return (Gap){.reason = why_side_is_unusable(pairer->arena, "treatment", treatment->cases)};
    if (!control) {
        warn(pairer, treatment->cases, "it has no verdict, since its control is not in the run");
        return (Gap){.reason = "its control is not in the run"};
    }
    if (has_passing_trials(control)) return (Gap){0};
    if (control->cases->pairing.is_new) return (Gap){.reason = "the control has no such benchmark", .is_new = true};
    return (Gap){.reason = why_side_is_unusable(pairer->arena, "control", control->cases)};
}

bool paired_compare(const PairedSides *sides, Findings *findings) {
    Arena *arena = sides->treatment->arena;
    Pairer pairer = {.sides = sides, .findings = findings, .arena = arena, .metric_keys = names_new(arena)};
    const Case *parent = sides->treatment->cases;
    /* A benchmark that says on both sides that it does not apply has nothing to measure. */
    if (sides->control && has_skipped_itself(sides->control) && has_skipped_itself(sides->treatment)) return false;
    Gap whole = gap_of_whole_side(&pairer);
    if (!whole.reason) {
        pairer.control = side_new(arena, sides->control);
        pairer.treatment = side_new(arena, sides->treatment);
        gather_treatment_metrics(&pairer);
        gather_control_metrics(&pairer);
        note_lost_children(&pairer);
        note_lacking_count(&pairer);
        if (!pairer.metric_count && !pairer.has_gap) whole.reason = "the sides have no judged metric in common";
    }
    /* A case that is meant to fail has nothing to measure. */
    if (whole.reason && !parent->rules->expects_failure) {
        whole.subject = treatment_subject(&pairer, parent);
        add_gap(&pairer, whole);
    }
    if (pairer.metric_count) compare_all(&pairer);
    return pairer.metric_count > 0;
}

bool paired_needs_verdict(const PairedSides *sides) {
    const Case *parent = sides->treatment->cases;
    if (sides->control && sides->control->cases->status != STATUS_OK) return false;
    FailOn fail_on = rules_fail_on(parent->rules);
    return fail_on_is_set(fail_on) && !fail_on.missing && parent->status == STATUS_OK;
}

void paired_warn_of_failed_control(const CaseTree *control, Findings *findings) {
    for (const Case *member = control->cases; member < control->cases + control->count; member++) {
        if (!status_is_bad(member->status) || !case_may_fail(member)) continue;
        bool has_pairs = case_can_be_paired(control, member) && member->metrics.trial_count > 0;
        warnings_add(findings_warnings_of(findings, member),
                     has_pairs ? "the control did not always pass, so only the pairs in which it did are judged"
                               : "the control did not pass, so there is no verdict");
    }
}
