#include "stats/paired.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "stats/summary.h"

#define ALPHA 0.05
enum { FIRST_LOOK = 10, MOST_EXACT_PAIRS = 320, FARTHEST_FORECAST = 100 /* times the pairs so far */ };

size_t design_next_look(const Design *design, size_t pairs) {
    size_t look = FIRST_LOOK;
    while (look <= pairs || look < design->least) look *= 2;
    return look < design->most ? look : design->most;
}

static double look_count(const Design *design) {
    double count = 0;
    for (size_t look = 0; look < design->most; look = design_next_look(design, look)) count++;
    return count;
}

size_t design_fewest_pairs(const Design *design) {
    return (size_t)ceil(log2(2 * look_count(design) * design->comparisons / ALPHA));
}

/* The distribution of the signed-rank sum. */
typedef struct {
    size_t pairs, total; /* `total` is the largest sum, and the number of Walsh averages */
    double *cumulative;  /* up to half of `total`; NULL where the normal curve stands in, which is the more cautious */
} Ranks;

static Ranks ranks_new(Arena *arena, size_t pairs) {
    Ranks ranks = {pairs, pairs * (pairs + 1) / 2, NULL};
    if (pairs > MOST_EXACT_PAIRS) return ranks;
    size_t half = ranks.total / 2;
    double *chances = ranks.cumulative = arena_allocate(arena, (half + 1) * sizeof *chances);
    chances[0] = ldexp(1, -(int)pairs);
    for (size_t rank = 1; rank <= pairs; rank++)
        for (size_t sum = rank * (rank + 1) / 2 < half ? rank * (rank + 1) / 2 : half; sum >= rank; sum--)
            chances[sum] += chances[sum - rank];
    for (size_t sum = 1; sum <= half; sum++) chances[sum] += chances[sum - 1];
    return ranks;
}

/* The chance of a sum so far from the middle, on either side. */
static double two_tails(const Ranks *ranks, size_t sum) {
    if (2 * sum >= ranks->total) return 1;
    if (ranks->cumulative) return 2 * ranks->cumulative[sum];
    double total = (double)ranks->total, variance = total * (2 * (double)ranks->pairs + 1) / 12;
    return erfc((total / 2 - (double)sum - 0.5) / sqrt(2 * variance));
}

/* How many sums, from 0 up, are too rare at `level`. */
static size_t rare_sums(const Ranks *ranks, double level) {
    size_t low = 0, high = ranks->total;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (two_tails(ranks, middle) <= level) low = middle + 1;
        else high = middle;
    }
    return low;
}

static size_t averages_up_to(const double *sorted, size_t count, double bound) {
    size_t found = 0;
    for (size_t i = 0, end = count; i < end; i++) {
        while (end > i && sorted[i] / 2 + sorted[end - 1] / 2 > bound) end--;
        found += end - i;
    }
    return found;
}

/* Doubles in their order, numbered from zero both ways. */
static double double_at(int64_t position) {
    int64_t bits = position < 0 ? -position : position;
    double size;
    memcpy(&size, &bits, sizeof size);
    return position < 0 ? -size : size;
}

/* The Walsh average of that rank, from 0. Bisection over the doubles spares building all n(n+1)/2 of them. */
static double walsh_average(const double *sorted, size_t count, size_t rank) {
    int64_t high = INT64_C(0x7FF0000000000000), low = -high;
    while (low < high) {
        int64_t middle = low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
        if (averages_up_to(sorted, count, double_at(middle)) > rank) high = middle;
        else low = middle + 1;
    }
    return double_at(low);
}

/* The least step between values: of a coarse clock, its tick. 0 if all are equal. */
static double resolution(double *values, size_t count) {
    stats_sort(values, count);
    double least = INFINITY;
    for (size_t i = 1; i < count; i++)
        if (values[i] > values[i - 1]) least = fmin(least, values[i] - values[i - 1]);
    return isinf(least) ? 0 : least;
}

/* An interval narrows as the root of the pairs, until it clears zero or fits inside the threshold. */
static double forecast(double pairs, double shift, double half_width, double delta, double looks, double comparisons) {
    double strictness = log2(2 * looks * comparisons / ALPHA);
    if (isnan(half_width)) return ceil(strictness) - pairs;
    double room = fabs(shift) >= delta ? fabs(shift) * sqrt(log2(2 * looks / ALPHA) / strictness) : delta - fabs(shift);
    double more = ceil(fmax(pairs * pow(half_width / room, 2), strictness) - pairs);
    return more > 0 && more <= FARTHEST_FORECAST * pairs ? more : NAN;
}

static Estimate look_at(Arena *arena, const double *control, const double *treatment, size_t count,
                        const Design *design) {
    Reduction median = {REDUCE_QUANTILE, 0.5};
    Estimate found = {.pairs = count,
                      .control = stats_reduce(control, count, median),
                      .treatment = stats_reduce(treatment, count, median),
                      .more_pairs = NAN,
                      .p_value = NAN};
    double *all = arena_allocate(arena, 2 * count * sizeof *all),
           *changes = arena_allocate(arena, count * sizeof *changes);
    memcpy(all, control, count * sizeof *all);
    memcpy(all + count, treatment, count * sizeof *all);
    bool is_coarse = resolution(all, 2 * count) > design->threshold * fabs(found.control), by_ratio = all[0] > 0;
    for (size_t i = 0; i < count; i++)
        changes[i] = by_ratio ? log(treatment[i]) - log(control[i]) : treatment[i] - control[i];
    stats_sort(changes, count);

    Ranks ranks = ranks_new(arena, count);
    double looks = look_count(design),
           delta = by_ratio ? log1p(design->threshold) : design->threshold * fabs(found.control);
    size_t outside = rare_sums(&ranks, ALPHA / looks), total = ranks.total;
    double shift = (walsh_average(changes, count, (total - 1) / 2) + walsh_average(changes, count, total / 2)) / 2,
           low = outside ? walsh_average(changes, count, outside - 1) : NAN,
           high = outside ? walsh_average(changes, count, total - outside) : NAN;
    size_t below = averages_up_to(changes, count, 0), above = total - averages_up_to(changes, count, -DBL_MIN);
    bool is_sure = two_tails(&ranks, below < above ? below : above) * looks * design->comparisons <= ALPHA;
    bool is_near = low > -delta && high < delta && fabs(stats_sum(changes, count) / (double)count) < delta;
    bool is_equal = all[0] == all[2 * count - 1] && (outside || !all[0]);
    if (design->is_exact)
        low = high = shift = by_ratio ? log(found.treatment) - log(found.control) : found.treatment - found.control;

    found.evidence = evidence_of_shift(shift, delta, design);
    found.evidence.is_sure = design->is_exact || is_sure;
    found.evidence.is_negligible = design->is_exact || is_equal || (is_near && !is_coarse);
    if (verdict_of(found.evidence) == VERDICT_INCONCLUSIVE)
        found.more_pairs = forecast((double)count, shift, (high - low) / 2, delta, looks, design->comparisons);
    double base = found.control > 0 ? found.control : NAN;
    found.ratio = by_ratio ? exp(shift) : 1 + shift / base;
    found.low = by_ratio ? exp(low) : 1 + low / base;
    found.high = by_ratio ? exp(high) : 1 + high / base;
    return found;
}

Estimate stats_paired(const double *control, const double *treatment, size_t count, const Design *design,
                      bool is_final) {
    Arena *arena = arena_new();
    Estimate found = {0};
    for (size_t seen = 0; verdict_of(found.evidence) == VERDICT_INCONCLUSIVE && seen < count; arena_reset(arena)) {
        size_t planned = seen < design->most ? design_next_look(design, seen) : count;
        seen = planned < count ? planned : count;
        found = look_at(arena, control, treatment, seen, design);
        /* A look that was never planned would add to the chance of a false alarm, so it proves nothing. */
        if (seen < planned && !is_final) found.evidence = (Evidence){0};
    }
    arena_free(arena);
    return found;
}
