#include "unit.h"

#include "stats/paired.h"
#include "stats/signs.h"
#include "stats/summary.h"

enum { MOST = 320 };
static const Design DEFAULT = {.threshold = 0.02, .comparisons = 1, .least = 10, .most = MOST};

static const Design SEQUENTIAL = {
    .threshold = 0.02, .comparisons = 1, .least = 10, .most = MOST, .is_sequential = true};

static double normal(uint64_t *seed) {
    double radius = sqrt(-2 * log(random_fraction(seed)));
    return radius * cos(2 * M_PI * random_fraction(seed));
}

static size_t rank_sum(uint32_t signs) {
    size_t sum = 0;
    for (size_t rank = 1; signs; signs >>= 1, rank++) sum += signs & 1 ? rank : 0;
    return sum;
}

/* The critical value comes from counting every pattern of signs, and the averages are all built and sorted. */
TEST(the_interval_is_that_of_brute_force) {
    uint64_t seed = 1;
    for (size_t count = 6; count <= 16; count++) {
        double control[16], treatment[16], averages[136], patterns[137] = {0};
        size_t total = 0, outside = 0;
        for (size_t i = 0; i < count; i++) {
            control[i] = 1;
            treatment[i] = exp(normal(&seed));
            for (size_t j = 0; j <= i; j++) averages[total++] = (log(treatment[i]) + log(treatment[j])) / 2;
        }
        stats_sort(averages, total);
        for (uint32_t signs = 0; signs < 1U << count; signs++) patterns[rank_sum(signs)]++;
        for (double tail = patterns[0]; 2 * tail <= 0.05 * ldexp(1, (int)count);) tail += patterns[++outside];
        Estimate found = stats_paired(control, treatment, count, &(Design){0.02, 1, count, count, false, false}, true);
        assert_near(found.ratio, exp(stats_quantile(averages, total, 0.5)), 1e-12);
        assert_near(found.low, exp(averages[outside - 1]), 1e-12);
        assert_near(found.high, exp(averages[total - outside]), 1e-12);
    }
}

/* A machine that drifts, and is 1% slower for the first of each pair. */
static Estimate replay(uint64_t *seed, double factor, Design design) {
    double sides[2][MOST], level = 0;
    for (size_t i = 0; i < design.most; i++) {
        size_t first = random_next(seed) & 1;
        for (size_t turn = 0; turn < 2; turn++) {
            level = 0.8 * level + 0.03 * normal(seed);
            sides[first ^ turn][i] = exp(level + (turn ? 0 : 0.01)) * (first ^ turn ? factor : 1);
        }
    }
    return stats_paired(sides[0], sides[1], design.most, &design, true);
}

TEST(false_alarms_stay_under_one_in_twenty_even_with_no_threshold) {
    uint64_t seed = 2;
    int alarms = 0;
    for (int i = 0; i < 1000; i++)
        alarms += verdict_of(replay(&seed, 1, (Design){0, 1, 10, 80, false, false}).evidence) >= VERDICT_BETTER;
    assert_in_range(alarms, 10, 50);
}

TEST(a_slowdown_is_caught_and_lies_in_its_interval) {
    uint64_t seed = 3;
    int caught = 0, covered = 0;
    for (int i = 0; i < 200; i++) {
        Estimate found = replay(&seed, 1.05, DEFAULT);
        caught += verdict_of(found.evidence) == VERDICT_WORSE;
        covered += found.low <= 1.05 && 1.05 <= found.high;
    }
    assert_true(caught >= 198 && covered >= 190);
}

TEST(bets_raise_few_false_alarms_however_often_they_are_looked_at) {
    uint64_t seed = 7;
    Design design = SEQUENTIAL;
    design.threshold = 0;
    design.most = 100;
    int alarms = 0;
    for (int i = 0; i < 500; i++) alarms += verdict_of(replay(&seed, 1, design).evidence) >= VERDICT_BETTER;
    assert_in_range(alarms, 1, 25);
}

TEST(bets_seldom_call_a_change_at_the_threshold_the_same) {
    uint64_t seed = 8;
    int same = 0, covered = 0;
    for (int i = 0; i < 300; i++) {
        Estimate found = replay(&seed, 1.02, SEQUENTIAL);
        same += verdict_of(found.evidence) == VERDICT_SAME;
        covered += found.low <= 1.02 && 1.02 <= found.high;
    }
    assert_in_range(same, 0, 15);
    assert_in_range(covered, 285, 300);
}

TEST(the_interval_of_bets_agrees_with_their_verdict) {
    uint64_t seed = 9;
    for (int i = 0; i < 100; i++) {
        Estimate unchanged = replay(&seed, 1, SEQUENTIAL), slower = replay(&seed, 1.05, SEQUENTIAL);
        if (verdict_of(unchanged.evidence) == VERDICT_SAME)
            assert_true(unchanged.low >= 1 / 1.02 && unchanged.high <= 1.02);
        assert_int_equal(verdict_of(slower.evidence), VERDICT_WORSE);
        assert_true(1 <= slower.low && slower.low <= slower.ratio && slower.ratio <= slower.high);
    }
}

static Estimate steady(double before, double after, size_t count, Design design, bool is_final) {
    double control[1000], treatment[1000];
    for (size_t i = 0; i < count; i++) control[i] = before, treatment[i] = after;
    return stats_paired(control, treatment, count, &design, is_final);
}

TEST(steady_figures) {
    assert_int_equal(steady(100, 200, 40, DEFAULT, true).pairs, 10);
    assert_int_equal(steady(100, 200, 40, (Design){0.02, 5, 10, MOST, false, false}, true).pairs, 20);
    assert_int_equal(verdict_of(steady(100, 101, 10, DEFAULT, true).evidence), VERDICT_SAME);
    assert_int_equal(verdict_of(steady(0, 0, 2, DEFAULT, true).evidence), VERDICT_SAME);
    assert_int_equal(verdict_of(steady(-4, -2, 10, DEFAULT, true).evidence), VERDICT_WORSE);
    assert_true(isnan(steady(0, 5, 10, DEFAULT, true).ratio));
    assert_int_equal(verdict_of(steady(100, 50, 1000, (Design){0.02, 1, 1000, 1000, true, false}, true).evidence),
                     VERDICT_WORSE);
    assert_int_equal(verdict_of(steady(100, 103, 1, (Design){0.02, 1, 1, 1, false, true}, true).evidence),
                     VERDICT_WORSE);
    assert_true(steady(100, 200, 2, (Design){0.02, 1, 2, 2, false, false}, true).more_pairs == 4);
    assert_int_equal(verdict_of(steady(100, 200, 9, DEFAULT, true).evidence), VERDICT_WORSE);
    assert_int_equal(verdict_of(steady(100, 200, 9, DEFAULT, false).evidence), VERDICT_INCONCLUSIVE);
}

TEST(steady_figures_under_bets) {
    Estimate doubled = steady(100, 200, 40, SEQUENTIAL, true);
    assert_int_equal(doubled.pairs, 10);
    assert_true(doubled.low == doubled.ratio && doubled.high == doubled.ratio);
    assert_int_equal(verdict_of(steady(100, 101, 10, SEQUENTIAL, false).evidence), VERDICT_SAME);
    assert_int_equal(verdict_of(steady(7, 7, 10, SEQUENTIAL, false).evidence), VERDICT_SAME);
    Design crowded = SEQUENTIAL;
    crowded.comparisons = 100;
    assert_int_equal(steady(100, 200, 40, crowded, true).pairs, 15);
    assert_true(design_fewest_pairs(&crowded) >= 15);
}

TEST(a_coarse_clock_is_never_the_same) {
    double ticks[40];
    for (size_t i = 0; i < 40; i++) ticks[i] = i % 3 ? 10 : 20;
    assert_int_equal(verdict_of(stats_paired(ticks, ticks, 40, &DEFAULT, true).evidence), VERDICT_INCONCLUSIVE);
}

/* The true chance comes from trying every pattern of signs. */
TEST(the_bound_on_a_sign_flip_is_never_below_the_true_chance) {
    enum { COUNT = 12 };
    uint64_t seed = 4;
    for (int round = 0; round < 200; round++) {
        double changes[COUNT], as_high = 0;
        for (size_t i = 0; i < COUNT; i++) changes[i] = (normal(&seed) + 0.7) * exp(2 * normal(&seed));
        for (uint32_t signs = 0; signs < 1U << COUNT; signs++) {
            double flipped = 0;
            for (size_t i = 0; i < COUNT; i++) flipped += signs >> i & 1 ? changes[i] : 0;
            if (flipped <= 0) as_high++;
        }
        assert_true(sign_flip_chance(changes, COUNT) >= as_high / (1 << COUNT) * (1 - 1e-9));
    }
    assert_near(sign_flip_chance((double[]){3, 3, 3, 3, 0, 0}, 6), 1.0 / 16, 1e-9);
    assert_near(sign_test_chance(8, 10), 56.0 / 1024, 1e-12);
    assert_near(sign_test_chance(0, 0), 1.0, 1e-12);
}

/* Each trial of a side is 20 times slower with that side's chance. */
static Verdict with_tails(uint64_t *seed, double control_chance, double treatment_chance, double factor,
                          Design design) {
    double control[MOST], treatment[MOST];
    for (size_t i = 0; i < design.most; i++) {
        control[i] = exp(0.05 * normal(seed)) * (random_fraction(seed) < control_chance ? 20 : 1);
        treatment[i] = factor * exp(0.05 * normal(seed)) * (random_fraction(seed) < treatment_chance ? 20 : 1);
    }
    return verdict_of(stats_paired(control, treatment, design.most, &design, true).evidence);
}

TEST(a_heavy_tail_is_worse_only_where_one_side_has_it) {
    uint64_t seed = 5;
    int caught = 0, caught_though_faster = 0, alarms = 0;
    Design one_look = {.threshold = 0.02, .comparisons = 1, .least = 200, .most = 200};
    for (int i = 0; i < 200; i++) {
        caught += with_tails(&seed, 0, 0.1, 1, DEFAULT) == VERDICT_WORSE;
        caught_though_faster += with_tails(&seed, 0, 0.1, 0.95, one_look) == VERDICT_WORSE;
        alarms += with_tails(&seed, 0.1, 0.1, 1, DEFAULT) >= VERDICT_BETTER;
    }
    assert_in_range(caught, 190, 200);
    int caught_by_bets = 0;
    for (int i = 0; i < 100; i++) caught_by_bets += with_tails(&seed, 0, 0.1, 1, SEQUENTIAL) == VERDICT_WORSE;
    assert_in_range(caught_by_bets, 93, 100);
    assert_in_range(caught_though_faster, 170, 200);
    assert_in_range(alarms, 0, 10);
}

static int failure_alarms(double control_chance, double treatment_chance) {
    uint64_t seed = 6;
    int alarms = 0;
    for (int round = 0; round < 1000; round++) {
        double control[MOST], treatment[MOST];
        for (size_t i = 0; i < MOST; i++) {
            control[i] = random_fraction(&seed) < control_chance;
            treatment[i] = random_fraction(&seed) < treatment_chance;
        }
        alarms += verdict_of(stats_paired_failures(control, treatment, MOST, &DEFAULT, true).evidence) == VERDICT_WORSE;
    }
    return alarms;
}

TEST(failures_are_worse_only_where_the_treatment_has_more) {
    assert_in_range(failure_alarms(0.3, 0.3), 1, 50);
    assert_int_equal(failure_alarms(0, 0.1), 1000);
    assert_int_equal(failure_alarms(0.3, 0), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_is_that_of_brute_force),
        cmocka_unit_test(false_alarms_stay_under_one_in_twenty_even_with_no_threshold),
        cmocka_unit_test(a_slowdown_is_caught_and_lies_in_its_interval),
        cmocka_unit_test(bets_raise_few_false_alarms_however_often_they_are_looked_at),
        cmocka_unit_test(bets_seldom_call_a_change_at_the_threshold_the_same),
        cmocka_unit_test(the_interval_of_bets_agrees_with_their_verdict),
        cmocka_unit_test(steady_figures),
        cmocka_unit_test(steady_figures_under_bets),
        cmocka_unit_test(the_bound_on_a_sign_flip_is_never_below_the_true_chance),
        cmocka_unit_test(a_heavy_tail_is_worse_only_where_one_side_has_it),
        cmocka_unit_test(failures_are_worse_only_where_the_treatment_has_more),
        cmocka_unit_test(a_coarse_clock_is_never_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
