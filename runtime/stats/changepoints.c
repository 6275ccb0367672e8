#include "stats/changepoints.h"

#include <math.h>

#include "stats/summary.h"

enum {
    FEWEST_VALUES = 10,
    MOST_VALUES = 1000, /* the search is quadratic */
    SHORTEST_SEGMENT = 3,
    MOST_PASSES = 4,
    LONGEST_REST = 24, /* values between two scans of every start; it affects speed alone */
    PARABOLA_TERMS = 3,
    WAVE_TERMS = 5,    /* follows an S-curve too, and much of a small step, so the lines need only match it */
    LEVEL_VALUES = 30, /* few enough that a trend farther off does not count towards the size of a step */
};

static const double CUT_PENALTY = 3, SLOPE_PENALTY = 1.5; /* times ln n */
static const double MOST_CORRELATION = 0.95;
static const double SPIKE_DEVIATIONS = 3;
static const double GAP_ERRORS = 3;      /* how far apart two lines must end, in standard errors */
static const double CURVE_VARIANCES = 8; /* how much better than a parabola they must fit */

typedef struct {
    double values[MOST_VALUES]; /* from 0 to 1, with spikes clipped */
    size_t count;
    double roughness, jitter;
} History;

/* Each value keeps `correlation` of the last one's distance from the line, and adds fresh noise of this variance. */
typedef struct {
    double correlation, variance;
} Noise;

/* The sums of a least-squares line through a segment, with the noise's correlation taken out (Prais and Winsten). */
typedef struct {
    double level_level, level_slope, slope_slope, level_value, slope_value, value_value;
} Sums;

typedef struct {
    size_t start, end;
    bool sloped;
} Segment;

typedef struct {
    Segment segments[MOST_VALUES / SHORTEST_SEGMENT]; /* the newest first */
    size_t count;
    Noise noise;
    double cost; /* -2 ln likelihood, with the penalties */
} Partition;

typedef struct {
    double value, variance; /* the variance is a multiple of the noise's */
} Estimate;

static double median_of(const double *values, size_t count) {
    return stats_reduce(values, count, (Reduction){REDUCE_QUANTILE, 0.5});
}

/* Unlike fmin and fmax, which must handle NaN, these compile to one instruction. */
static double lesser(double left, double right) { return left < right ? left : right; }
static double greater(double left, double right) { return left > right ? left : right; }
static double clamp(double value, double least, double most) { return greater(least, lesser(value, most)); }

static double median_of_five(const double *values) {
    double one = greater(lesser(values[0], values[1]), lesser(values[2], values[3]));
    double other = lesser(greater(values[0], values[1]), greater(values[2], values[3]));
    return clamp(values[4], lesser(one, other), greater(one, other));
}

// NOLINTBEGIN(clang-analyzer-core.*): it cannot see that the pivot stops both walks
/* The value that sorting would put at `rank`, by Hoare's selection. It reorders the values. */
static double ranked(double *values, int count, int rank) {
    for (int low = 0, high = count - 1; low < high;) {
        double pivot = values[rank];
        int left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot) left++;
            while (values[right] > pivot) right--;
            if (left > right) break;
            double held = values[left];
            values[left++] = values[right];
            values[right--] = held;
        }
        if (right < rank) low = left;
        if (rank < left) high = right;
    }
    return values[rank];
}
// NOLINTEND(clang-analyzer-core.*)

/* The standard deviation, if the noise is normal and independent. Steps and trends add little to it. */
static double roughness(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 1; i < count; i++) sum += fabs(values[i] - values[i - 1]);
    return sum / (double)(count - 1) / M_2_SQRTPI;
}

/* The variance of the moves between neighbours, read from their 95th percentile. A jump that comes more often than
   that is part of the noise. Two more are set aside so that a short history can have steps too. */
static double jitter(const double *values, int count) {
    double moves[MOST_VALUES];
    for (int i = 1; i < count; i++) moves[i - 1] = values[i] - values[i - 1];
    double drift = (ranked(moves, count - 1, count / 2 - 1) + ranked(moves, count - 1, (count - 1) / 2)) / 2;
    for (int i = 1; i < count; i++) moves[i - 1] = fabs(moves[i - 1] - drift);
    return pow(ranked(moves, count - 1, count * 19 / 20 - 3) / 1.96, 2);
}

/* Takes logarithms, since the noise of a time grows with the time, and then fits the values into 0 to 1 so that their
   squares keep their digits. Returns false if they are all the same. */
static bool normalise(double *values, size_t count) {
    bool positive = true;
    for (size_t i = 0; i < count; i++) positive &= values[i] > 0;
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        values[i] = positive ? log(values[i]) : values[i] / 2; /* halved, the range cannot overflow */
        least = lesser(least, values[i]);
        most = greater(most, values[i]);
    }
    if (least == most) return false;
    for (size_t i = 0; i < count; i++) values[i] = (values[i] - least) / (most - least);
    return true;
}

/* Pulls outliers towards a running median, which follows steps and trends but nothing shorter than a segment. */
static void clip_spikes(double *values, size_t count) {
    const size_t reach = 2, width = 5;
    double medians[MOST_VALUES], tick = 1; /* one tick of a coarse clock is no outlier, however rare */
    for (size_t i = 0; i < count; i++) {
        if (i && values[i] != values[i - 1]) tick = lesser(tick, fabs(values[i] - values[i - 1]));
        size_t start = i < reach ? 0 : i - reach;
        medians[i] = median_of_five(values + (start + width > count ? count - width : start));
    }
    for (int round = 0; round < 3; round++) { /* a large spike widens the first limit itself */
        double limit = fmax(SPIKE_DEVIATIONS * roughness(values, count), tick);
        for (size_t i = 0; i < count; i++) values[i] = clamp(values[i], medians[i] - limit, medians[i] + limit);
    }
}

static Sums sums_begin(double value, double correlation) {
    double weight = 1 - correlation * correlation;
    return (Sums){.level_level = weight, .level_value = weight * value, .value_value = weight * value * value};
}

static inline void sums_add(Sums *sums, const double *segment, size_t offset, double correlation) {
    double level = 1 - correlation, slope = level * (double)offset + correlation;
    double value = segment[offset] - correlation * segment[offset - 1];
    sums->level_level += level * level;
    sums->level_slope += level * slope;
    sums->slope_slope += slope * slope;
    sums->level_value += level * value;
    sums->slope_value += slope * value;
    sums->value_value += value * value;
}

/* A fitted line, given about its centre, where the errors of its level and its slope are independent. */
typedef struct {
    double centre, level, level_weight, slope, slope_weight;
    double flat_squares, squares; /* what is left unexplained without the slope, and with it */
} Line;

static inline Line line_solve(const Sums *sums) {
    double share = 1 / sums->level_level;
    Line line = {.centre = sums->level_slope * share, .level = sums->level_value * share};
    double moment = sums->slope_value - line.centre * sums->level_value;
    line.level_weight = sums->level_level;
    line.slope_weight = sums->slope_slope - line.centre * sums->level_slope;
    line.slope = moment / line.slope_weight;
    line.flat_squares = sums->value_value - line.level * sums->level_value;
    line.squares = line.flat_squares - line.slope * moment;
    return line;
}

static Line line_through(const double *values, Segment segment, double correlation) {
    Sums sums = sums_begin(values[segment.start], correlation);
    for (size_t i = 1; i < segment.end - segment.start; i++) sums_add(&sums, values + segment.start, i, correlation);
    Line line = line_solve(&sums);
    line.centre += (double)segment.start;
    if (!segment.sloped) {
        line.slope = 0;
        line.slope_weight = INFINITY;
        line.squares = line.flat_squares;
    }
    return line;
}

static Estimate line_at(const Line *line, double position) {
    double distance = position - line->centre;
    return (Estimate){line->level + line->slope * distance,
                      1 / line->level_weight + distance * distance / line->slope_weight};
}

static double penalty(size_t count, double correlation, bool sloped) {
    /* A short history gets the penalty of 100 values, as its noise is poorly known. The last term is the likelihood's
       own: a segment's first value has no earlier one to narrow it down. */
    return (CUT_PENALTY + (sloped ? SLOPE_PENALTY : 0)) * log(fmax((double)count, 100)) -
           log(1 - correlation * correlation);
}

typedef struct {
    double level_value, slope_value, value_value;
} Totals;

/* Prices any segment in constant time. */
typedef struct {
    Totals starts[MOST_VALUES], ends[MOST_VALUES + 1]; /* a segment's sums are its end's less its start's */
    struct {
        double centre, level_share, slope_share;
    } lengths[MOST_VALUES + 1]; /* the part of a fit that the values do not affect */
    double flat_penalty, sloped_penalty;
} Prices;

static void prices_fill(Prices *prices, const double *values, size_t count, Noise noise) {
    prices->flat_penalty = penalty(count, noise.correlation, false) * noise.variance;
    prices->sloped_penalty = penalty(count, noise.correlation, true) * noise.variance;
    Sums sums = sums_begin(values[0], noise.correlation);
    for (size_t i = 0; i < count; i++) {
        if (i) sums_add(&sums, values, i, noise.correlation);
        Sums first = sums_begin(values[i], noise.correlation);
        prices->ends[i + 1] = (Totals){sums.level_value, sums.slope_value, sums.value_value};
        prices->starts[i] =
            (Totals){sums.level_value - first.level_value, sums.slope_value - (double)i * first.level_value,
                     sums.value_value - first.value_value};
        if (i + 1 < SHORTEST_SEGMENT) continue;
        Line line = line_solve(&sums);
        prices->lengths[i + 1].centre = line.centre;
        prices->lengths[i + 1].level_share = 1 / line.level_weight;
        prices->lengths[i + 1].slope_share = 1 / line.slope_weight;
    }
}

/* The cost of a segment as a flat line or a sloped one, whichever is less. */
static inline double price(const Prices *prices, int start, int end, bool *sloped) {
    const Totals *from = &prices->starts[start], *to = &prices->ends[end];
    double level = to->level_value - from->level_value;
    double moment = to->slope_value - from->slope_value - (start + prices->lengths[end - start].centre) * level;
    double squares = to->value_value - from->value_value - level * level * prices->lengths[end - start].level_share;
    double with_slope = prices->sloped_penalty - moment * moment * prices->lengths[end - start].slope_share;
    if (sloped) *sloped = with_slope < prices->flat_penalty;
    return squares + lesser(with_slope, prices->flat_penalty);
}

/* Finds the cheapest segments for the partition's noise, by dynamic programming. Most places where the last segment
   may start are far behind the best one, so they rest between scans. Whichever of them is taken, the values since the
   scan add at least what their own best line leaves unexplained, which tells when one might have caught up. */
static void cut(Partition *partition, const double *values, int count) {
    double correlation = partition->noise.correlation;
    Prices prices;
    prices_fill(&prices, values, (size_t)count, partition->noise);
    double costs[MOST_VALUES + 1] = {0, INFINITY, INFINITY}; /* of the best partition of the values before each index */
    double offers[MOST_VALUES], fresh[MOST_VALUES], best_resting = INFINITY;
    int last_starts[MOST_VALUES + 1], awake[MOST_VALUES], awake_count = 0, oldest = 0, scanned = SHORTEST_SEGMENT - 1;
    Sums since = {0};
    // NOLINTBEGIN(clang-analyzer-core.*): it cannot see that a segment fits, and that the leader is never pruned
    for (int end = SHORTEST_SEGMENT; end <= count; end++) {
        int newest = end - SHORTEST_SEGMENT, rest = end - scanned, leader = 0;
        double best = INFINITY;
        awake[awake_count++] = newest;
        for (int i = 0; i < awake_count; i++) {
            double offer = costs[awake[i]] + price(&prices, awake[i], end, NULL);
            if (offer < best) best = offer, leader = awake[i];
        }
        fresh[rest - 1] = values[end - 1] - correlation * values[end - 2];
        if (rest == 1) since = sums_begin(fresh[0], 0);
        else sums_add(&since, fresh, (size_t)rest - 1, 0);
        if (rest == LONGEST_REST || best_resting + (rest > 2 ? line_solve(&since).squares : 0) < best) {
            for (int start = oldest; start <= newest; start++) {
                offers[start] = costs[start] + price(&prices, start, end, NULL);
                if (offers[start] < best) best = offers[start], leader = start;
            }
            /* A start this far behind a fresh cut does not catch up (the pruning of Killick and others' PELT). */
            while (offers[oldest] > best + 2 * prices.sloped_penalty) oldest++;
            scanned = end;
            awake_count = 0;
            best_resting = INFINITY;
            for (int start = oldest; start <= newest; start++) {
                if (offers[start] < best + prices.flat_penalty / 3) awake[awake_count++] = start;
                else best_resting = lesser(best_resting, offers[start]);
            }
        }
        costs[end] = best;
        last_starts[end] = leader;
    }
    partition->count = 0;
    for (int end = count; end; end = last_starts[end]) {
        Segment *segment = &partition->segments[partition->count++];
        *segment = (Segment){(size_t)last_starts[end], (size_t)end};
        price(&prices, last_starts[end], end, &segment->sloped);
    }
    // NOLINTEND(clang-analyzer-core.*)
}

/* Estimates the noise from what the segments leave unexplained, and prices the partition. */
static void weigh(Partition *partition, const History *history) {
    const double *values = history->values;
    double count = (double)history->count;
    double least_variance = pow(history->roughness / 2, 2); /* or rounding errors would be steps */
    double squares = 0, products = 0, parameters = 0;
    for (size_t i = 0; i < partition->count; i++) {
        Segment segment = partition->segments[i];
        Line line = line_through(values, segment, 0);
        double previous = 0;
        for (size_t at = segment.start; at < segment.end; at++) {
            double residual = values[at] - line_at(&line, (double)at).value;
            squares += residual * residual;
            products += residual * previous;
            previous = residual;
        }
        parameters += 1 + segment.sloped;
    }
    double correlation = products / fmax(squares, least_variance * count);
    /* Fitting hides some of the correlation. Half the textbook correction leaves small steps their chance. */
    correlation += parameters * (1 + 3 * correlation) / count / 2;
    correlation = clamp(correlation, 0, MOST_CORRELATION);
    squares = partition->cost = 0;
    for (size_t i = 0; i < partition->count; i++) {
        squares += line_through(values, partition->segments[i], correlation).squares;
        partition->cost += penalty(history->count, correlation, partition->segments[i].sloped);
    }
    least_variance = fmax(least_variance, history->jitter * (1 + correlation) / 2);
    partition->noise = (Noise){correlation, fmax(squares / (count - parameters), least_variance)};
    partition->cost += count * log(partition->noise.variance) + squares / partition->noise.variance;
}

/* The segments depend on the noise and the noise on the segments, so each is found in turn from a first guess. */
static Partition settle(const History *history, double correlation) {
    double variance = fmax(pow(history->roughness, 2), history->jitter * (1 + correlation) / 2);
    Partition partition = {.noise = {correlation, variance}, .cost = INFINITY};
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double cost = partition.cost;
        cut(&partition, history->values, (int)history->count);
        weigh(&partition, history);
        if (partition.count == 1 || partition.cost > cost - 1) break;
    }
    return partition;
}

static double dot(const double *left, const double *right, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += left[i] * right[i];
    return sum;
}

/* What the best polynomial leaves unexplained: each power is removed in turn from the later ones and the values. */
static double curve_squares(const double *values, size_t count, double correlation, int terms) {
    double columns[WAVE_TERMS + 1][MOST_VALUES], powers[MOST_VALUES];
    for (int term = 0; term <= terms; term++) {
        double *column = columns[term];
        double previous = 0;
        for (size_t i = 0; i < count; i++) {
            powers[i] = term ? powers[i] * ((double)i / (double)count - 0.5) : 1;
            double value = term < terms ? powers[i] : values[i];
            column[i] = i ? value - correlation * previous : value * sqrt(1 - correlation * correlation);
            previous = value;
        }
        for (int earlier = 0; earlier < term; earlier++) {
            const double *other = columns[earlier];
            double share = dot(column, other, count) / dot(other, other, count);
            for (size_t i = 0; i < count; i++) column[i] -= share * other[i];
        }
    }
    return dot(columns[terms], columns[terms], count);
}

/* A trend that bends is cut into lines too. A step leaves a gap between them that no smooth curve explains. */
static bool is_step(const double *values, Segment older, Segment newer, Noise noise) {
    older.sloped = newer.sloped = older.sloped || newer.sloped; /* beside a slope, a flat line may hide a gentle one */
    Line left = line_through(values, older, noise.correlation), right = line_through(values, newer, noise.correlation);
    Estimate from = line_at(&left, (double)newer.start - 0.5), to = line_at(&right, (double)newer.start - 0.5);
    const double *both = values + older.start;
    size_t count = newer.end - older.start;
    double squares = left.squares + right.squares;
    return fabs(to.value - from.value) > GAP_ERRORS * sqrt(noise.variance * (from.variance + to.variance)) &&
           curve_squares(both, count, noise.correlation, PARABOLA_TERMS) - squares > CURVE_VARIANCES * noise.variance &&
           (!older.sloped || curve_squares(both, count, noise.correlation, WAVE_TERMS) > squares);
}

static size_t level_length(Segment segment) {
    return segment.end - segment.start < LEVEL_VALUES ? segment.end - segment.start : LEVEL_VALUES;
}

ChangePoint *stats_changepoints(Arena *arena, const double *values, size_t count, size_t *found) {
    size_t places[MOST_VALUES], first = count, kept = 0;
    double finite[MOST_VALUES];
    History history;
    while (first && kept < MOST_VALUES) kept += isfinite(values[--first]) != 0;
    kept = 0;
    for (size_t i = first; i < count && kept < MOST_VALUES; i++) {
        if (!isfinite(values[i])) continue;
        places[kept] = i;
        finite[kept] = history.values[kept] = values[i];
        kept++;
    }
    *found = 0;
    if (kept < FEWEST_VALUES || !normalise(history.values, kept)) return NULL;
    clip_spikes(history.values, kept);
    history.count = kept;
    history.roughness = roughness(history.values, kept);
    history.jitter = jitter(history.values, (int)kept);

    /* Steps can pass for correlated noise and the reverse, so both readings are tried. */
    Partition stepping = settle(&history, 0);
    Partition wandering = stepping.count > 1 ? settle(&history, 0.9) : stepping;
    const Partition *best = stepping.cost <= wandering.cost ? &stepping : &wandering;

    ChangePoint *changes = NULL;
    for (size_t i = best->count - 1; i > 0; i--) {
        Segment older = best->segments[i], newer = best->segments[i - 1];
        double before = median_of(finite + older.end - level_length(older), level_length(older));
        double after = median_of(finite + newer.start, level_length(newer));
        if (before != after && is_step(history.values, older, newer, best->noise))
            *ARENA_APPEND(arena, changes, *found) = (ChangePoint){places[newer.start], before, after};
    }
    return changes;
}
