#include "stats/paired.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "stats/betting.h"
#include "stats/selection.h"
#include "stats/signs.h"
#include "stats/summary.h"

#define ALPHA 0.05
enum { FIRST_LOOK = 10, MOST_EXACT_PAIRS = 320, FARTHEST_FORECAST = 100 /* times the pairs so far */ };

/* From this many pairs on, the test of the mean takes a share of the level. With fewer, too few trials can be slow for
   it to see what the ranks do not. */
enum { LEAST_PAIRS_FOR_MEAN = 20 };
#define SHARE_OF_MEAN 0.2

/* A sequential design looks whenever the pairs have grown by this part of themselves. */
enum { PAIRS_PER_STEP = 20 };

size_t design_next_full_look(const Design *design, size_t pairs) {
    size_t look = FIRST_LOOK;
    while (look <= pairs || look < design->least) look *= 2;
    return look < design->most ? look : design->most;
}

size_t design_next_look(const Design *design, size_t pairs) {
    size_t full = design_next_full_look(design, pairs), close = pairs + 1 + pairs / PAIRS_PER_STEP;
    if (!design->is_sequential || pairs < design_next_full_look(design, 0)) return full;
    return close < full ? close : full;
}

static double full_look_count(const Design *design) {
    double count = 0;
    for (size_t look = 0; look < design->most; look = design_next_full_look(design, look)) count++;
    return count;
}

/* The chance of a false alarm that the bets in one direction may take. */
static double level_of_bets(const Design *design) { return (1 - SHARE_OF_MEAN) * ALPHA / (2 * design->comparisons); }

size_t design_fewest_pairs(const Design *design) {
    size_t for_signs = (size_t)ceil(log2(2 * full_look_count(design) * design->comparisons / ALPHA));
    size_t for_bets = design->is_sequential ? bets_fewest_pairs(level_of_bets(design)) : 0;
    return for_signs > for_bets ? for_signs : for_bets;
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

/* The changes of the pairs, sorted. They stand for their n(n+1)/2 Walsh averages, which are never built. */
typedef struct {
    double *sorted;
    size_t count;
} Changes;

static size_t averages_up_to(const void *set, double bound) {
    const Changes *changes = set;
    size_t found = 0;
    for (size_t i = 0, end = changes->count; i < end; i++) {
        while (end > i && changes->sorted[i] / 2 + changes->sorted[end - 1] / 2 > bound) end--;
        found += end - i;
    }
    return found;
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

/* The pairs up to one look. */
typedef struct {
    Arena *arena;
    const double *control, *treatment;
    size_t count;
    const Design *design;
    double level; /* the chance of a false alarm that a full look of this comparison may take */
    bool is_full;
    bool is_last_chance; /* no pair will follow, and the bets have decided nothing */
    bool is_last;        /* no look follows, so its interval is wanted whatever the verdict */
} Look;

static Estimate estimate_new(const Look *look, Reduction reduction) {
    return (Estimate){.pairs = look->count,
                      .control = stats_reduce(look->control, look->count, reduction),
                      .treatment = stats_reduce(look->treatment, look->count, reduction),
                      .low = NAN,
                      .high = NAN,
                      .more_pairs = NAN,
                      .p_value = NAN,
                      .drift = NAN};
}

/* What the arithmetic means say of the treatment, beside a control that is multiplied by `factor`. Logarithms would
   hide much of a trial that is many times slower. */
static Evidence evidence_of_means(const Look *look, double factor) {
    double *worsenings = arena_allocate(look->arena, look->count * sizeof *worsenings);
    double sign = look->design->is_higher_better ? -1 : 1, count = (double)look->count;
    for (size_t i = 0; i < look->count; i++) worsenings[i] = sign * (look->treatment[i] - factor * look->control[i]);
    Evidence evidence = {.worsening = stats_sum(worsenings, look->count) / count,
                         .threshold =
                             look->design->threshold * factor * fabs(stats_sum(look->control, look->count) / count)};
    if (look->is_full && look->count >= LEAST_PAIRS_FOR_MEAN && evidence_reaches_threshold(evidence))
        evidence.is_sure = sign_flip_chance(worsenings, look->count) <= SHARE_OF_MEAN * look->level;
    return evidence;
}

/* A few very slow trials hardly move the ranks. Where the typical trial is worse already, the mean takes its place only
   if it is surely worse even than that, since the size of a change may be what is accepted. */
static void weigh_mean(const Look *look, Estimate *found) {
    Verdict typical = verdict_of(found->evidence);
    if (typical == VERDICT_WORSE && !(found->ratio > 0)) return;
    Evidence of_means = evidence_of_means(look, typical == VERDICT_WORSE ? found->ratio : 1);
    bool is_mean_worse = of_means.worsening > 0 && evidence_reaches_threshold(of_means);
    if (typical == VERDICT_BETTER && is_mean_worse) found->evidence.is_sure = false;
    if (verdict_of(of_means) != VERDICT_WORSE) return;

    double control = stats_sum(look->control, look->count);
    double ratio = control > 0 ? stats_sum(look->treatment, look->count) / control : NAN;
    /* A mean inside the typical trial's interval shows no tail, and the bets will soon give that interval a verdict. */
    bool shows_no_tail = found->low <= ratio && ratio <= found->high;
    if (look->design->is_sequential && shows_no_tail && !look->is_last_chance) return;
    found->evidence = of_means;
    found->is_of_mean = true;
    found->ratio = ratio;
    found->low = found->high = NAN;
}

/* What a test says of the centre of the changes, on their scale. */
typedef struct {
    double shift, delta;   /* the estimate and the threshold, which the test is given */
    double low, high;      /* NaN where unbounded, or not worked out */
    bool is_sure;          /* that it is not zero */
    bool is_near;          /* it surely lies inside the threshold */
    bool has_enough_pairs; /* for an interval */
} Centre;

static void test_ranks(const Look *look, const Changes *changes, Centre *centre) {
    Ranks ranks = ranks_new(look->arena, look->count);
    size_t outside = rare_sums(&ranks, ALPHA / full_look_count(look->design));
    centre->has_enough_pairs = outside > 0;
    if (outside) centre->low = select_by_rank(changes, averages_up_to, outside - 1);
    if (outside) centre->high = select_by_rank(changes, averages_up_to, ranks.total - outside);
    centre->is_near = centre->low > -centre->delta && centre->high < centre->delta;

    size_t below = averages_up_to(changes, 0), above = ranks.total - averages_up_to(changes, -DBL_MIN);
    double share = look->count < LEAST_PAIRS_FOR_MEAN ? 1 : 1 - SHARE_OF_MEAN;
    centre->is_sure = two_tails(&ranks, below < above ? below : above) <= share * look->level;
}

static void test_bets(const Look *look, const double *in_order, Centre *centre) {
    const double one_side = ALPHA / 2;
    Bets bets = bets_new(look->arena, in_order, look->count);
    centre->has_enough_pairs = look->count >= bets_fewest_pairs(one_side);
    centre->is_sure = bets_are_won(&bets, centre->shift > 0 ? BET_ABOVE : BET_BELOW, 0, level_of_bets(look->design));
    centre->is_near = fabs(centre->shift) < centre->delta && bets_are_won(&bets, BET_ABOVE, -centre->delta, one_side) &&
                      bets_are_won(&bets, BET_BELOW, centre->delta, one_side);
    /* The interval costs many times more than the test, and most looks decide nothing. */
    if (!look->is_last && !look->is_full && !centre->is_sure && !centre->is_near && centre->shift != 0) return;
    centre->low = bets_bound(&bets, BET_ABOVE, centre->shift, one_side);
    centre->high = bets_bound(&bets, BET_BELOW, centre->shift, one_side);
}

static Centre test_centre(const Look *look, const double *in_order, double delta) {
    size_t count = look->count;
    Changes changes = {arena_allocate(look->arena, count * sizeof(double)), count};
    memcpy(changes.sorted, in_order, count * sizeof *in_order);
    stats_sort(changes.sorted, count);
    Centre centre = {select_median(&changes, averages_up_to, count * (count + 1) / 2), delta, NAN, NAN};
    if (look->design->is_sequential) test_bets(look, in_order, &centre);
    else test_ranks(look, &changes, &centre);
    if (fabs(stats_sum(in_order, count) / (double)count) >= delta) centre.is_near = false;
    return centre;
}

/* Between the full looks only the bets can decide, and most often none is won. That shows without any sorting. */
static bool decides_nothing(const Look *look) {
    if (look->is_full || look->is_last || look->design->is_exact) return false;
    double *changes = arena_allocate(look->arena, look->count * sizeof *changes);
    bool has_change = false;
    for (size_t i = 0; i < look->count; i++) {
        if (!(look->control[i] > 0 && look->treatment[i] > 0)) return false;
        changes[i] = log(look->treatment[i]) - log(look->control[i]);
        if (changes[i] != 0) has_change = true;
    }
    Bets bets = bets_new(look->arena, changes, look->count);
    double level = level_of_bets(look->design), delta = log1p(look->design->threshold);
    if (!has_change || bets_are_won(&bets, BET_ABOVE, 0, level) || bets_are_won(&bets, BET_BELOW, 0, level))
        return false;
    return !bets_are_won(&bets, BET_ABOVE, -delta, ALPHA / 2) || !bets_are_won(&bets, BET_BELOW, delta, ALPHA / 2);
}

static Estimate look_at_values(const Look *look) {
    if (decides_nothing(look)) return (Estimate){0};
    const Design *design = look->design;
    size_t count = look->count;
    Estimate found = estimate_new(look, (Reduction){REDUCE_QUANTILE, 0.5});
    double *all = arena_allocate(look->arena, 2 * count * sizeof *all);
    memcpy(all, look->control, count * sizeof *all);
    memcpy(all + count, look->treatment, count * sizeof *all);
    bool is_coarse = resolution(all, 2 * count) > design->threshold * fabs(found.control);
    bool by_ratio = all[0] > 0;
    double delta = by_ratio ? log1p(design->threshold) : design->threshold * fabs(found.control);

    double *changes = arena_allocate(look->arena, count * sizeof *changes);
    for (size_t i = 0; i < count; i++)
        changes[i] = by_ratio ? log(look->treatment[i]) - log(look->control[i]) : look->treatment[i] - look->control[i];
    Centre centre = test_centre(look, changes, delta);
    bool is_equal = all[0] == all[2 * count - 1] && (centre.has_enough_pairs || !all[0]);
    if (design->is_exact) {
        centre.shift = by_ratio ? log(found.treatment) - log(found.control) : found.treatment - found.control;
        centre.low = centre.high = centre.shift;
    }

    found.evidence = evidence_of_shift(centre.shift, delta, design);
    found.evidence.is_sure = design->is_exact || centre.is_sure;
    found.evidence.is_negligible = design->is_exact || is_equal || (centre.is_near && !is_coarse);
    double base = found.control > 0 ? found.control : NAN;
    found.ratio = by_ratio ? exp(centre.shift) : 1 + centre.shift / base;
    found.low = by_ratio ? exp(centre.low) : 1 + centre.low / base;
    found.high = by_ratio ? exp(centre.high) : 1 + centre.high / base;

    if (!design->is_exact) weigh_mean(look, &found);
    if (verdict_of(found.evidence) == VERDICT_INCONCLUSIVE)
        found.more_pairs = forecast((double)count, centre.shift, (centre.high - centre.low) / 2, delta,
                                    full_look_count(design), design->comparisons);
    return found;
}

static Estimate look_at_failures(const Look *look) {
    size_t lost = 0, won = 0;
    for (size_t i = 0; i < look->count; i++) {
        if (look->treatment[i] > look->control[i]) lost++;
        if (look->treatment[i] < look->control[i]) won++;
    }
    Estimate found = estimate_new(look, (Reduction){REDUCE_SUM});
    found.ratio = found.control > 0 ? found.treatment / found.control : NAN;
    found.evidence.worsening = ((double)lost - (double)won) / (double)look->count;
    found.evidence.is_sure = sign_test_chance(lost, lost + won) <= look->level;
    return found;
}

static Estimate first_deciding_look(Estimate (*look_at)(const Look *look), const double *control,
                                    const double *treatment, size_t count, const Design *design, bool is_final) {
    Look look = {arena_new(), control, treatment, 0, design, ALPHA / (full_look_count(design) * design->comparisons)};
    Estimate found = {0};
    while (verdict_of(found.evidence) == VERDICT_INCONCLUSIVE && look.count < count) {
        size_t planned = look.count < design->most ? design_next_look(design, look.count) : count;
        size_t full = design_next_full_look(design, look.count);
        look.count = planned < count ? planned : count;
        look.is_last = look.count == count;
        look.is_full = look.count >= full || !design->is_sequential;
        found = look_at(&look);
        if (design->is_sequential && is_final && look.is_last && verdict_of(found.evidence) == VERDICT_INCONCLUSIVE) {
            look.is_full = look.is_last_chance = true;
            found = look_at(&look);
        }
        arena_reset(look.arena);
        /* A look that was never planned would add to the chance of a false alarm, so it proves nothing. */
        if (look.count < planned && !is_final) found.evidence.is_sure = found.evidence.is_negligible = false;
    }
    arena_free(look.arena);
    return found;
}

Estimate stats_paired(const double *control, const double *treatment, size_t count, const Design *design,
                      bool is_final) {
    return first_deciding_look(look_at_values, control, treatment, count, design, is_final);
}

Estimate stats_paired_failures(const double *control, const double *treatment, size_t count, const Design *design,
                               bool is_final) {
    Design at_full_looks = *design;
    at_full_looks.is_sequential = false;
    return first_deciding_look(look_at_failures, control, treatment, count, &at_full_looks, is_final);
}
