#include "stats/unpaired.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "stats/changepoints.h"
#include "stats/selection.h"
#include "stats/summary.h"

#define ALPHA 0.05
enum { MOST_EXACT_RUNS = 50, LEAST_WINDOW = 10, MOST_WINDOW = 30 };

__extension__ typedef unsigned __int128 Ways; /* holds 100 choose 50, so that subtraction loses nothing */

/* Changes are differences of logarithms, unless some value is at or below zero. */
typedef struct {
    bool by_ratio;
    double base, delta, drift;
} Scale;

static double median_of(const double *values, size_t count) {
    return stats_reduce(values, count, (Reduction){REDUCE_QUANTILE, 0.5});
}

static bool all_positive(const double *values, size_t count) {
    return stats_reduce(values, count, (Reduction){REDUCE_QUANTILE, 0}) > 0;
}

static Scale scale_new(bool by_ratio, double base, const Design *design) {
    if (by_ratio) return (Scale){true, base, log1p(design->threshold), log1p(design->drift)};
    return (Scale){false, base, design->threshold * fabs(base), design->drift * fabs(base)};
}

static double scaled(const Scale *scale, double value) { return scale->by_ratio ? log(value) : value; }

static double ratio_of(const Scale *scale, double shift) {
    return scale->by_ratio ? exp(shift) : scale->base > 0 ? 1 + shift / scale->base : NAN;
}

/* The normal curve's chance of a U so far from the middle. `ties` is the sum of t³ - t over groups of equal values. */
static double normal_tails(size_t left, size_t right, double wins, double ties) {
    double total = (double)(left * right), all = (double)(left + right);
    double variance = total / 12 * (all + 1 - ties / (all * (all - 1)));
    return variance > 0 ? fmin(1, erfc((fabs(wins - total / 2) - 0.5) / sqrt(2 * variance))) : 1;
}

/* The distribution of U where there are no ties. */
typedef struct {
    size_t left, right;
    double *exact; /* the two-sided chance of each U up to the middle; NULL where the normal curve stands in */
} Tails;

/* The counts are those of a Gaussian binomial. */
static Tails tails_new(Arena *arena, size_t left, size_t right) {
    Tails tails = {left, right, NULL};
    if (left > MOST_EXACT_RUNS || right > MOST_EXACT_RUNS) return tails;
    size_t half = left * right / 2;
    double orders = 1, sum = 0;
    Ways ways[MOST_EXACT_RUNS * MOST_EXACT_RUNS / 2 + 1] = {1};
    for (size_t i = 1; i <= left; i++) {
        for (size_t wins = half; wins >= right + i; wins--) ways[wins] -= ways[wins - right - i];
        for (size_t wins = i; wins <= half; wins++) ways[wins] += ways[wins - i];
        orders = orders * (double)(right + i) / (double)i;
    }
    tails.exact = arena_allocate(arena, (half + 1) * sizeof *tails.exact);
    for (size_t wins = 0; wins <= half; wins++) {
        sum += (double)ways[wins];
        tails.exact[wins] = fmin(1, 2 * sum / orders);
    }
    return tails;
}

/* `wins` is at most the middle. */
static double two_tails(const Tails *tails, size_t wins) {
    return tails->exact ? tails->exact[wins] : normal_tails(tails->left, tails->right, (double)wins, 0);
}

/* The greatest U that is rare at 5%. With four values a side, 0 is. */
static size_t greatest_rare_wins(const Tails *tails) {
    size_t low = 0, high = tails->left * tails->right / 2;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (two_tails(tails, middle) <= ALPHA) low = middle;
        else high = middle - 1;
    }
    return low;
}

static double count_ties(double *values, size_t count) {
    stats_sort(values, count);
    double ties = 0, earlier = 0;
    for (size_t i = 1; i < count; i++) {
        earlier = values[i] == values[i - 1] ? earlier + 1 : 0;
        ties += 3 * earlier * (earlier + 1); /* what one more member adds to t³ - t */
    }
    return ties;
}

/* Two samples. Once they are scaled and sorted, they stand for all their differences, which are never built. */
typedef struct {
    const double *control, *treatment;
    size_t control_count, treatment_count;
} Samples;

static size_t differences_up_to(const void *set, double bound) {
    const Samples *samples = set;
    size_t found = 0, first = 0;
    for (size_t i = 0; i < samples->treatment_count; i++) {
        while (first < samples->control_count && samples->treatment[i] - samples->control[first] > bound) first++;
        found += samples->control_count - first;
    }
    return found;
}

static double *scaled_and_sorted(Arena *arena, const Scale *scale, const double *values, size_t count) {
    double *copy = arena_allocate(arena, count * sizeof *copy);
    for (size_t i = 0; i < count; i++) copy[i] = scaled(scale, values[i]);
    stats_sort(copy, count);
    return copy;
}

static double mann_whitney_p(Arena *arena, const Samples *sorted, const Tails *tails) {
    size_t left = sorted->control_count, right = sorted->treatment_count, total = left * right;
    double *all = arena_allocate(arena, (left + right) * sizeof *all);
    memcpy(all, sorted->control, left * sizeof *all);
    memcpy(all + left, sorted->treatment, right * sizeof *all);
    double ties = count_ties(all, left + right);
    size_t losses = differences_up_to(sorted, -DBL_MIN), draws = differences_up_to(sorted, 0) - losses;
    if (ties) return normal_tails(left, right, (double)losses + (double)draws / 2, ties);
    return two_tails(tails, losses < total - losses ? losses : total - losses);
}

static void estimate_by_ranks(const Samples *samples, const Scale *scale, const Design *design, Estimate *found) {
    Arena *arena = arena_new();
    size_t left = samples->control_count, right = samples->treatment_count, total = left * right;
    Samples sorted = {scaled_and_sorted(arena, scale, samples->control, left),
                      scaled_and_sorted(arena, scale, samples->treatment, right), left, right};
    Tails tails = tails_new(arena, left, right);
    size_t outside = greatest_rare_wins(&tails);
    double shift = select_median(&sorted, differences_up_to, total);
    double low = select_by_rank(&sorted, differences_up_to, outside);
    double high = select_by_rank(&sorted, differences_up_to, total - 1 - outside);
    double mean = stats_sum(sorted.treatment, right) / (double)right - stats_sum(sorted.control, left) / (double)left;
    bool is_near = low > -scale->delta && high < scale->delta && fabs(mean) < scale->delta;
    bool are_all_equal =
        sorted.control[0] == sorted.treatment[right - 1] && sorted.treatment[0] == sorted.control[left - 1];

    found->evidence = evidence_of_shift(shift, scale->delta, design);
    found->evidence.is_sure = low > scale->drift || high < -scale->drift;
    found->evidence.is_negligible = is_near || are_all_equal;
    found->p_value = mann_whitney_p(arena, &sorted, &tails);
    found->ratio = ratio_of(scale, shift);
    found->low = ratio_of(scale, low);
    found->high = ratio_of(scale, high);
    arena_free(arena);
}

static void estimate_by_medians(const Scale *scale, const Design *design, Estimate *found) {
    double shift = scaled(scale, found->treatment) - scaled(scale, found->control);
    bool has_no_noise = design->is_exact || (!found->control && !found->treatment);
    found->ratio = ratio_of(scale, shift);
    found->evidence = evidence_of_shift(shift, scale->delta, design);
    found->evidence.is_sure = has_no_noise || fabs(shift) > scale->drift;
    found->evidence.is_negligible = has_no_noise;
}

static Estimate compare_samples(Samples samples, size_t least_for_ranks, const Design *design) {
    Estimate found = {.control = median_of(samples.control, samples.control_count),
                      .treatment = median_of(samples.treatment, samples.treatment_count),
                      .low = NAN,
                      .high = NAN,
                      .more_pairs = NAN,
                      .p_value = NAN,
                      .drift = design->is_exact ? NAN : design->drift};
    bool by_ratio = all_positive(samples.control, samples.control_count) &&
                    all_positive(samples.treatment, samples.treatment_count);
    Scale scale = scale_new(by_ratio, found.control, design);
    bool has_enough = samples.control_count >= least_for_ranks && samples.treatment_count >= least_for_ranks;
    if (has_enough && !design->is_exact) estimate_by_ranks(&samples, &scale, design, &found);
    else estimate_by_medians(&scale, design, &found);
    return found;
}

Estimate stats_unpaired(const double *control, size_t control_count, const double *treatment, size_t treatment_count,
                        const Design *design) {
    return compare_samples((Samples){control, treatment, control_count, treatment_count}, LEAST_RUNS_A_SIDE, design);
}

/* A single value does not show that a metric is constant. */
static bool is_constant(const double *values, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (values[i] != values[0]) return false;
    return count > 1;
}

Estimate stats_two_runs(const double *control, size_t control_count, const double *treatment, size_t treatment_count,
                        const Design *design) {
    Design own = *design;
    bool has_no_noise = is_constant(control, control_count) && is_constant(treatment, treatment_count);
    if (has_no_noise) own.drift = 0;
    Estimate found =
        compare_samples((Samples){control, treatment, control_count, treatment_count}, LEAST_TRIALS_A_SIDE, &own);
    if (has_no_noise) found.evidence.is_negligible = true;
    /* The change stands between the two medians in a report, and other tools give it so too. */
    if (!isnan(found.low) && found.control > 0) {
        found.ratio = found.treatment / found.control;
        found.low = fmin(found.low, found.ratio);
        found.high = fmax(found.high, found.ratio);
    }
    return found;
}

void stats_holm(Estimate *const *estimates, size_t count) {
    double *p_values = allocate(count * sizeof *p_values);
    size_t tested = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(estimates[i]->p_value)) p_values[tested++] = estimates[i]->p_value;
    stats_sort(p_values, tested);

    size_t significant = 0;
    while (significant < tested && p_values[significant] * (double)(tested - significant) <= ALPHA) significant++;
    for (size_t i = 0; significant && i < count; i++)
        if (estimates[i]->p_value <= p_values[significant - 1]) estimates[i]->evidence.is_sure = true;
    free(p_values);
}

/* Where the runs begin that stand at the present level. */
static size_t window_start(const double *history, size_t count, const Design *design) {
    Arena *arena = arena_new();
    size_t found, start = count > MOST_WINDOW ? count - MOST_WINDOW : 0;
    const ChangePoint *changes = stats_changepoints(arena, history, count, &found);
    for (size_t i = 0; i < found; i++)
        if (changes[i].index > start &&
            fabs(changes[i].after - changes[i].before) >= design->threshold * fabs(changes[i].before))
            start = changes[i].index;
    arena_free(arena);
    return start;
}

Estimate stats_newest(const double *history, size_t count, double newest, const Design *design) {
    /* The 99.9% point of Student's t for each size of window, from the least. */
    static const double STUDENT[MOST_WINDOW - LEAST_WINDOW + 1] = {4.297, 4.144, 4.025, 3.930, 3.852, 3.787, 3.733,
                                                                   3.686, 3.646, 3.610, 3.579, 3.552, 3.527, 3.505,
                                                                   3.485, 3.467, 3.450, 3.435, 3.421, 3.408, 3.396};
    size_t start = design->is_exact ? count - 1 : window_start(history, count, design), size = count - start;
    double window[MOST_WINDOW];
    Estimate found = stats_unpaired(history + start, size, &newest, 1, design);
    found.pairs = size;
    if (!design->is_exact && found.evidence.worsening < 0) found.evidence.is_sure = false;
    bool is_past_drift = verdict_of(found.evidence) == VERDICT_WORSE;
    if (size < LEAST_WINDOW || is_past_drift) return found;
    Scale scale = scale_new(newest > 0 && all_positive(history + start, size), found.control, design);
    for (size_t i = 0; i < size; i++) window[i] = scaled(&scale, history[start + i]);
    Summary past = stats_summary(window, size);
    double own = scaled(&scale, newest), shift = own - past.mean,
           margin = STUDENT[size - LEAST_WINDOW] * past.stddev * sqrt(1 + 1 / (double)size);
    bool is_worst = design->is_higher_better ? own < past.min : own > past.max;
    found.ratio = ratio_of(&scale, shift);
    bool are_both_zero = !found.control && !newest;
    found.evidence = evidence_of_shift(shift, scale.delta, design);
    found.evidence.is_sure = is_worst && fabs(shift) > fmax(scale.delta, margin);
    found.evidence.is_negligible = are_both_zero || !evidence_reaches_threshold(found.evidence);
    found.evidence.needs_confirmation = true;
    return found;
}
