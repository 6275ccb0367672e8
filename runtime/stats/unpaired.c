#include "stats/unpaired.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "stats/changepoints.h"
#include "stats/summary.h"

#define ALPHA 0.05
enum { MOST_EXACT_RUNS = 50, LEAST_WINDOW = 10, MOST_WINDOW = 30 };

__extension__ typedef unsigned __int128 Ways; /* holds 100 choose 50, so that subtraction loses nothing */

/* Changes are differences of logarithms, unless some value is at or below zero. */
typedef struct {
    bool by_ratio;
    double base, delta;
} Scale;

static double median_of(const double *values, size_t count) {
    return stats_reduce(values, count, (Reduction){REDUCE_QUANTILE, 0.5});
}

static bool all_positive(const double *values, size_t count) {
    return stats_reduce(values, count, (Reduction){REDUCE_QUANTILE, 0}) > 0;
}

static Scale scale_new(bool by_ratio, double base, const Design *design) {
    return (Scale){by_ratio, base, by_ratio ? log1p(design->threshold) : design->threshold * fabs(base)};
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

/* Without ties, the two-sided chance of each U up to the middle. The counts are those of a Gaussian binomial. */
static double *tails_new(Arena *arena, size_t left, size_t right) {
    size_t half = left * right / 2;
    double *tails = arena_allocate(arena, (half + 1) * sizeof *tails), orders = 1, sum = 0;
    if (left > MOST_EXACT_RUNS || right > MOST_EXACT_RUNS) {
        for (size_t wins = 0; wins <= half; wins++) tails[wins] = normal_tails(left, right, (double)wins, 0);
        return tails;
    }
    Ways ways[MOST_EXACT_RUNS * MOST_EXACT_RUNS / 2 + 1] = {1};
    for (size_t i = 1; i <= left; i++) {
        for (size_t wins = half; wins >= right + i; wins--) ways[wins] -= ways[wins - right - i];
        for (size_t wins = i; wins <= half; wins++) ways[wins] += ways[wins - i];
        orders = orders * (double)(right + i) / (double)i;
    }
    for (size_t wins = 0; wins <= half; wins++) {
        sum += (double)ways[wins];
        tails[wins] = fmin(1, 2 * sum / orders);
    }
    return tails;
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

Estimate stats_unpaired(const double *control, size_t control_count, const double *treatment, size_t treatment_count,
                        const Design *design) {
    Estimate found = {.control = median_of(control, control_count),
                      .treatment = median_of(treatment, treatment_count),
                      .low = NAN,
                      .high = NAN,
                      .more_pairs = NAN,
                      .p_value = NAN};
    Scale scale = scale_new(all_positive(control, control_count) && all_positive(treatment, treatment_count),
                            found.control, design);
    if (design->is_exact || control_count < LEAST_RUNS_A_SIDE || treatment_count < LEAST_RUNS_A_SIDE) {
        double shift = scaled(&scale, found.treatment) - scaled(&scale, found.control);
        found.ratio = ratio_of(&scale, shift);
        bool has_no_noise = design->is_exact || (!found.control && !found.treatment);
        found.evidence = evidence_of_shift(shift, scale.delta, design);
        found.evidence.is_sure = has_no_noise;
        found.evidence.is_negligible = has_no_noise;
        return found;
    }
    Arena *arena = arena_new();
    size_t total = control_count * treatment_count, count = control_count + treatment_count, outside = 0;
    double *all = arena_allocate(arena, count * sizeof *all), *changes = arena_allocate(arena, total * sizeof *changes);
    for (size_t i = 0; i < count; i++)
        all[i] = scaled(&scale, i < control_count ? control[i] : treatment[i - control_count]);
    double wins = 0;
    for (size_t i = 0; i < total; i++) {
        changes[i] = all[control_count + i / control_count] - all[i % control_count];
        wins += changes[i] > 0 ? 1 : changes[i] < 0 ? 0 : 0.5;
    }
    stats_sort(changes, total);
    const double *tails = tails_new(arena, control_count, treatment_count);
    double ties = count_ties(all, count);
    found.p_value = ties ? normal_tails(control_count, treatment_count, wins, ties)
                         : tails[(size_t)fmin(wins, (double)total - wins)];
    while (tails[outside + 1] <= ALPHA) outside++; /* with five a side, tails[0] is rare enough */
    double shift = stats_quantile(changes, total, 0.5), low = changes[outside], high = changes[total - 1 - outside];
    bool is_near =
        low > -scale.delta && high < scale.delta && fabs(stats_sum(changes, total) / (double)total) < scale.delta;
    bool are_all_equal = !changes[0] && !changes[total - 1];
    found.evidence = evidence_of_shift(shift, scale.delta, design);
    found.evidence.is_negligible = is_near || are_all_equal;
    found.ratio = ratio_of(&scale, shift);
    found.low = ratio_of(&scale, low);
    found.high = ratio_of(&scale, high);
    arena_free(arena);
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
    if (size < LEAST_WINDOW) return found;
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
