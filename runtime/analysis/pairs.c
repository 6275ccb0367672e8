#include "analysis/pairs.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

/* One value for each of some trials, in the order of their numbers. */
typedef struct {
    double *values;
    int *numbers;
    size_t count;
} Numbered;

/* Sides differ in their method or in one parameter, so both are left out of a case's name within its tree. */
static const char *name_within_tree(Arena *arena, const CaseTree *tree, const Case *member) {
    const char *method = member->method, *parent_method = tree->cases->method, *by = member->rules->compare.by;
    if (text_starts(method, parent_method)) method += strlen(parent_method);
    return case_key(arena, NULL, method, by ? value_without(arena, member->params, by) : member->params);
}

Side side_new(Arena *arena, const CaseTree *analysed) {
    Side side = {.tree = analysed, .names = names_new(arena)};
    side.cases = arena_allocate(arena, analysed->count * sizeof(Case *));
    for (const Case *member = analysed->cases; member < analysed->cases + analysed->count; member++)
        side.cases[names_add(side.names, name_within_tree(arena, analysed, member))] = member;

    const Case *parent = analysed->cases;
    side.passed = arena_allocate(arena, (parent->trial_count + 1) * sizeof *side.passed);
    for (size_t i = 0; i < parent->trial_count; i++)
        if (case_trial_counts(parent, i) && parent->trials[i].status == STATUS_OK)
            side.passed[side.passed_count++] = parent->trials[i].number;
    return side;
}

const Case *side_counterpart(Arena *arena, const Side *side, const Side *other, const Case *member) {
    size_t position = names_find(side->names, name_within_tree(arena, other->tree, member));
    return position == NOT_FOUND ? NULL : side->cases[position];
}

static Numbered numbered_new(Arena *arena, size_t capacity) {
    return (Numbered){arena_allocate(arena, capacity * sizeof(double)), arena_allocate(arena, capacity * sizeof(int)),
                      0};
}

static void numbered_add(Numbered *numbered, int number, double value) {
    numbered->numbers[numbered->count] = number;
    numbered->values[numbered->count] = value;
    numbered->count++;
}

static Pairs pair_up(Arena *arena, Numbered control, Numbered treatment) {
    Pairs pairs = {arena_allocate(arena, treatment.count * sizeof(double)),
                   arena_allocate(arena, treatment.count * sizeof(double)), 0};
    size_t next = 0;
    for (size_t i = 0; i < treatment.count; i++) {
        while (next < control.count && control.numbers[next] < treatment.numbers[i]) next++;
        if (next == control.count || control.numbers[next] != treatment.numbers[i]) continue;
        pairs.control[pairs.count] = control.values[next];
        pairs.treatment[pairs.count] = treatment.values[i];
        pairs.count++;
    }
    return pairs;
}

static int by_number(const void *left, const void *right) {
    int first = *(const int *)left, second = *(const int *)right;
    return (first > second) - (first < second);
}

/* What a child reported in a trial that then failed may be cut short. */
static Numbered values_of_passed_trials(Arena *arena, const Side *side, const MetricSummary *metric) {
    Numbered kept = numbered_new(arena, metric->count);
    for (size_t i = 0; i < metric->count; i++)
        if (bsearch(&metric->trial_numbers[i], side->passed, side->passed_count, sizeof(int), by_number))
            numbered_add(&kept, metric->trial_numbers[i], metric->values[i]);
    return kept;
}

/* An exact reading is taken once, and holds for every trial in which the other side has one. */
static Numbered repeated(Arena *arena, const MetricSummary *exact, Numbered other) {
    Numbered copies = numbered_new(arena, other.count);
    for (size_t i = 0; i < other.count; i++) numbered_add(&copies, other.numbers[i], metric_median(exact));
    return copies;
}

Pairs pairs_of_metric(Arena *arena, const Side *control, const MetricSummary *control_metric, const Side *treatment,
                      const MetricSummary *treatment_metric) {
    Numbered before = values_of_passed_trials(arena, control, control_metric);
    Numbered after = values_of_passed_trials(arena, treatment, treatment_metric);
    if (control_metric->is_exact && before.count) before = repeated(arena, control_metric, after);
    else if (treatment_metric->is_exact && after.count) after = repeated(arena, treatment_metric, before);
    Pairs pairs = pair_up(arena, before, after);
    for (size_t i = 0; i < pairs.count; i++)
        if (!units_convert(&pairs.control[i], control_metric->unit, treatment_metric->unit)) return (Pairs){0};
    return pairs;
}

/* An error or an interrupt is not the benchmark's doing, so such a trial says nothing of it. */
static Numbered count_failed_attempts(Arena *arena, const Case *side) {
    Numbered failures = numbered_new(arena, side->trial_count);
    double failed = 0;
    for (size_t i = 0; i < side->trial_count; i++) {
        const Trial *attempt = &side->trials[i];
        if (status_is_failure(attempt->status)) failed++;
        if (!case_trial_counts(side, i)) continue;
        if (attempt->status == STATUS_OK || status_is_failure(attempt->status))
            numbered_add(&failures, attempt->number, failed);
        failed = 0;
    }
    return failures;
}

Pairs pairs_of_failures(Arena *arena, const Case *control, const Case *treatment) {
    return pair_up(arena, count_failed_attempts(arena, control), count_failed_attempts(arena, treatment));
}
