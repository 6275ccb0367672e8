#include "analysis/causes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/explained.h"
#include "base/text.h"
#include "stats/costs.h"
#include "stats/paired.h"

/* As shares of a side's whole cost: the least function that is tested, and the least change that is named. */
#define LEAST_TESTED 0.005
#define LEAST_CHANGE 0.002
#define LEAST_COVERED 0.7
#define MOSTLY_UNKNOWN 0.3
#define DEVIATIONS_IN_INTERVAL 3.92 /* of 95%, from end to end */
enum { MOST_CAUSES = 20 };

/* A profile, with a factor for each of its trials. */
typedef struct {
    const Profile *profile;
    double *factors;
    double whole; /* its mean total, after those */
} Scaled;

/* One row of the comparison, before it is tested. */
typedef struct {
    const char *name, *unit;
    Pairs costs;
    ScaleError scale;
    double whole; /* of the control, in the same unit */
} Row;

typedef struct {
    Arena *arena;
    Scaled control, treatment;
    size_t pair_count;
    bool is_timeboxed;
    ScaleError scale;
    Row *rows;
    size_t row_count;
} Table;

static Scaled unscaled(Arena *arena, const Profile *profile) {
    Scaled scaled = {profile, arena_allocate(arena, profile->trial_count * sizeof(double)),
                     profile_mean_total(profile)};
    for (size_t i = 0; i < profile->trial_count; i++) scaled.factors[i] = 1;
    return scaled;
}

static void scale_to(Scaled *scaled, double whole) {
    scaled->whole = whole;
    for (size_t i = 0; i < scaled->profile->trial_count; i++) scaled->factors[i] = whole / scaled->profile->totals[i];
}

static double *joined(Arena *arena, const double *first, size_t first_count, const double *second,
                      size_t second_count) {
    double *all = arena_allocate(arena, (first_count + second_count) * sizeof *all);
    memcpy(all, first, first_count * sizeof *all);
    memcpy(all + first_count, second, second_count * sizeof *all);
    return all;
}

/* The machine's speed moves a trial's total far more than its shares. So the shares come from the profiled trials, and
   the ratio of the totals from those and all the timed ones, whose error every function then carries. */
static void scale_by_timed_trials(Table *table, Pairs timed) {
    if (!timed.count || !text_equal(table->control.profile->unit, "s")) return;
    const double *before = table->control.profile->totals, *after = table->treatment.profile->totals;
    for (size_t i = 0; i < table->pair_count; i++)
        if (before[i] <= 0 || after[i] <= 0) return;
    for (size_t i = 0; i < timed.count; i++)
        if (timed.control[i] <= 0 || timed.treatment[i] <= 0) return;

    /* Samples that see only a part of the time, as of Python around a C program, must not be stretched over all of it.
     */
    double whole = stats_reduce(timed.control, timed.count, (Reduction){REDUCE_QUANTILE, 0.5});
    double whole_after = stats_reduce(timed.treatment, timed.count, (Reduction){REDUCE_QUANTILE, 0.5});
    bool sees_all =
        table->control.whole > LEAST_COVERED * whole && table->treatment.whole > LEAST_COVERED * whole_after;
    if (!sees_all && !table->is_timeboxed) return;

    size_t profiled = table->is_timeboxed ? 0 : table->pair_count, count = timed.count + profiled;
    double *control = joined(table->arena, timed.control, timed.count, before, profiled);
    double *treatment = joined(table->arena, timed.treatment, timed.count, after, profiled);
    Design one_look = {.threshold = INFINITY, .comparisons = 1, .least = count, .most = count};
    Estimate totals = stats_paired(control, treatment, count, &one_look, true);
    if (isnan(totals.low)) return;
    scale_to(&table->control, whole);
    scale_to(&table->treatment, whole * totals.ratio);
    table->scale = (ScaleError){log(totals.high / totals.low) / DEVIATIONS_IN_INTERVAL, count};
}

static const FunctionCost *find_function(const Profile *profile, const char *name) {
    for (size_t i = 0; i < profile->function_count; i++)
        if (!strcmp(profile->functions[i].name, name)) return &profile->functions[i];
    return NULL;
}

/* A function that is new, or has vanished, costs nothing on one side. With one pair, that is the means of all trials.
 */
static double *costs_of(const Table *table, const Scaled *side, const char *name) {
    const FunctionCost *function = find_function(side->profile, name);
    double *costs = arena_allocate(table->arena, table->pair_count * sizeof *costs);
    for (size_t i = 0; function && i < table->pair_count; i++)
        costs[i] = table->pair_count == 1 ? function->self : function->selves[i] * side->factors[i];
    return costs;
}

static void add_function_rows(Table *table) {
    Names names = names_new(table->arena);
    const Profile *profiles[] = {table->control.profile, table->treatment.profile};
    for (size_t side = 0; side < COUNT_OF(profiles); side++) {
        double least = LEAST_TESTED * profile_mean_total(profiles[side]);
        for (size_t i = 0; i < profiles[side]->function_count; i++)
            if (profiles[side]->functions[i].self > least) names_add(names, profiles[side]->functions[i].name);
    }
    for (size_t i = 0; i < names_count(names); i++) {
        const char *name = names_at(names, i);
        Pairs costs = {costs_of(table, &table->control, name), costs_of(table, &table->treatment, name),
                       table->pair_count};
        *ARENA_APPEND(table->arena, table->rows, table->row_count) =
            (Row){name, table->control.profile->unit, costs, table->scale, table->control.whole};
    }
}

typedef struct {
    Cause cause;
    double weight; /* its change as a share of the control's whole */
} Ranked;

static int by_sureness_and_size(const void *left, const void *right) {
    const Ranked *first = left, *second = right;
    if (first->cause.is_sure != second->cause.is_sure) return first->cause.is_sure ? -1 : 1;
    if (first->weight != second->weight) return first->weight > second->weight ? -1 : 1;
    return strcmp(first->cause.name, second->cause.name);
}

static Ranked test_row(const Table *table, const Row *row) {
    CostChange found =
        stats_cost_change(row->costs.control, row->costs.treatment, row->costs.count, row->scale, table->row_count);
    Ranked ranked = {{row->name, row->unit, found.control, found.treatment, found.low, found.high, NAN},
                     fabs(found.treatment - found.control) / fmax(row->whole, 1e-300)};
    bool needs_no_test = row->costs.count == 1 && table->control.profile->is_exact &&
                         table->treatment.profile->is_exact && text_equal(row->unit, table->control.profile->unit);
    ranked.cause.is_sure = ranked.weight >= LEAST_CHANGE && (needs_no_test || found.low > 0 || found.high < 0);
    return ranked;
}

static double whole_change(const Table *table, const Ranked *rows) {
    double change = table->treatment.whole - table->control.whole;
    for (size_t i = 0; i < table->row_count; i++) {
        const Cause *cause = &rows[i].cause;
        if (text_equal(cause->name, UNEXPLAINED_ROW) && text_equal(cause->unit, table->control.profile->unit))
            change += cause->treatment - cause->control;
    }
    return change;
}

static Causes test_rows(const Table *table, Arena *lasting) {
    Ranked *rows = arena_allocate(table->arena, (table->row_count + 1) * sizeof *rows);
    for (size_t i = 0; i < table->row_count; i++) rows[i] = test_row(table, &table->rows[i]);
    qsort(rows, table->row_count, sizeof *rows, by_sureness_and_size);
    double whole = whole_change(table, rows);
    Causes causes = {.is_known = true};
    for (size_t i = 0; i < table->row_count && causes.count < MOST_CAUSES; i++) {
        Cause cause = rows[i].cause;
        if (cause.treatment == cause.control) continue;
        if (whole != 0 && text_equal(cause.unit, table->control.profile->unit))
            cause.share = (cause.treatment - cause.control) / whole;
        cause.name = arena_text(lasting, cause.name);
        cause.unit = arena_text(lasting, cause.unit);
        *ARENA_APPEND(lasting, causes.items, causes.count) = cause;
    }
    return causes;
}

static bool can_be_compared(const Profile *control, const Profile *treatment) {
    return control && treatment && text_equal(control->unit, treatment->unit);
}

static void consult_timed_trials(Table *table, const Side *control, const Side *treatment) {
    Arena *arena = table->arena;
    TimeSplit before = split_timed_trials(arena, control->tree->cases),
              after = split_timed_trials(arena, treatment->tree->cases);
    if (table->pair_count > 1)
        scale_by_timed_trials(table, pairs_of_metric(arena, control, &before.explained, treatment, &after.explained));
    Pairs unexplained = pairs_of_metric(arena, control, &before.unexplained, treatment, &after.unexplained);
    double whole = before.unexplained.summary.mean + fmax(before.explained.summary.mean, 0);
    if (unexplained.count &&
        fmax(before.unexplained.summary.mean, after.unexplained.summary.mean) > LEAST_TESTED * whole)
        *ARENA_APPEND(arena, table->rows, table->row_count) = (Row){UNEXPLAINED_ROW, "s", unexplained, {0}, whole};
}

Causes causes_of_pair(Arena *arena, const Side *control, const Side *treatment) {
    const Profile *before = control->tree->cases->profile, *after = treatment->tree->cases->profile;
    if (!can_be_compared(before, after)) return (Causes){0};
    Arena *scratch = treatment->tree->arena;
    Table table = {scratch, unscaled(scratch, before), unscaled(scratch, after)};
    table.pair_count = before->trial_count < after->trial_count ? before->trial_count : after->trial_count;
    table.is_timeboxed = treatment->tree->cases->rules->compare.is_timeboxed;
    consult_timed_trials(&table, control, treatment);
    /* Unscaled, whatever has not slowed down would seem to have got faster. */
    if (table.is_timeboxed && !table.scale.pairs) return (Causes){.is_known = true};
    add_function_rows(&table);
    return test_rows(&table, arena);
}

Causes causes_of_runs(Arena *arena, const Profile *control, const Profile *treatment) {
    if (!can_be_compared(control, treatment)) return (Causes){0};
    Arena *scratch = arena_new();
    Table table = {scratch, unscaled(scratch, control), unscaled(scratch, treatment), .pair_count = 1};
    add_function_rows(&table);
    Causes causes = test_rows(&table, arena);
    arena_free(scratch);
    return causes;
}

void warn_of_profile(Case *member) {
    const Profile *profile = member->profile;
    if (!profile) return;
    double unknown = 0, whole = profile_mean_total(profile);
    for (size_t i = 0; i < profile->function_count; i++)
        if (text_starts(profile->functions[i].name, UNKNOWN_FUNCTION)) unknown += profile->functions[i].self;
    if (whole <= 0) warnings_add(member->warnings, "its profile has no samples; give each trial more work");
    if (unknown <= MOSTLY_UNKNOWN * whole) return;
    bool is_of_python = false;
    for (size_t i = 0; i < profile->function_count; i++)
        if (text_starts(profile->functions[i].name, "_PyEval_EvalFrame")) is_of_python = true;
    if (is_of_python)
        warnings_add(
            member->warnings,
            "its profile shows Python's interpreter and not the program; install py-spy, and give `--profiler py-spy`");
    else
        warnings_add(member->warnings, "much of its profile lies in code without symbols; build it with -g and do not "
                                       "strip it, or install its debug symbols");
}

static Profile with_unexplained_row(Arena *arena, const Case *member) {
    Profile shown = *member->profile;
    double seconds = split_timed_trials(arena, member).unexplained.summary.mean;
    if (!(seconds > 0) || !text_equal(shown.unit, "s")) return shown;
    shown.functions = NULL;
    shown.function_count = 0;
    const FunctionCost *next = member->profile->functions, *end = next + member->profile->function_count;
    for (; next < end && next->self >= seconds; next++)
        *ARENA_APPEND(arena, shown.functions, shown.function_count) = *next;
    *ARENA_APPEND(arena, shown.functions, shown.function_count) = (FunctionCost){UNEXPLAINED_ROW, seconds, seconds};
    for (; next < end; next++) *ARENA_APPEND(arena, shown.functions, shown.function_count) = *next;
    return shown;
}

Value *case_profile_to_value(Arena *arena, const Case *member) {
    Value *about = value_map(arena);
    value_put_text(about, "case", member->id);
    value_put_text(about, "device", member->device);
    value_put_text(about, "variant", member->variant);
    value_put_text(about, "side", member->pairing.side);
    Profile shown = with_unexplained_row(arena, member);
    return value_overlay(arena, about, profile_to_value(arena, &shown));
}
