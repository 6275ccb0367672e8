#include "unit.h"

#include "stats/summary.h"

TEST(figures_worked_by_hand) {
    Summary summary = stats_summary((double[]){9, 2, 4, 4, 7, 4, 5, 5}, 8);
    assert_true(summary.mean == 5 && summary.median == 4.5 && summary.min == 2 && summary.max == 9);
    assert_true(summary.mad == 0.5 && summary.p25 == 4 && summary.p75 == 5.5);
    assert_near(summary.stddev, sqrt(32.0 / 7), 1e-15);
    assert_near(summary.p90, 7.6, 1e-15);
    assert_true(isnan(stats_summary((double[]){1}, 1).stddev) && isnan(stats_summary(NULL, 0).mean));
}

TEST(digits_survive_a_large_offset) {
    Summary summary = stats_summary((double[]){1e15 + 1, 1e15 + 2, 1e15 + 3}, 3);
    assert_true(summary.mean == 1e15 + 2 && summary.stddev == 1);
    assert_true(stats_summary((double[]){0.1, 0.1, 0.1}, 3).stddev == 0);
    assert_true(stats_sum((double[]){1e100, 1, -1e100}, 3) == 1);
    assert_near(stats_summary((double[]){1e308, 1.5e308}, 2).mean, 1.25e308, 1e-15);
}

/* The ranks are those of the sign test's tables. */
TEST(the_median_has_its_interval_from_six_values) {
    double values[100];
    for (int i = 0; i < 100; i++) values[i] = i + 1;
    assert_true(isnan(stats_summary(values, 5).median_low));
    const int ranks[][2] = {{6, 1}, {10, 2}, {20, 6}, {100, 40}};
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        Summary summary = stats_summary(values, (size_t)ranks[i][0]);
        assert_true(summary.median_low == ranks[i][1] && summary.median_high == ranks[i][0] + 1 - ranks[i][1]);
    }
}

TEST(the_interval_covers_a_skewed_median) {
    uint64_t seed = 2;
    int covered = 0;
    for (int round = 0; round < 2000; round++) {
        double values[25];
        for (int i = 0; i < 25; i++) values[i] = -log(random_fraction(&seed));
        Summary summary = stats_summary(values, 25);
        covered += summary.median_low <= M_LN2 && M_LN2 <= summary.median_high;
    }
    assert_in_range(covered, 1880, 1950);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_worked_by_hand),
        cmocka_unit_test(digits_survive_a_large_offset),
        cmocka_unit_test(the_median_has_its_interval_from_six_values),
        cmocka_unit_test(the_interval_covers_a_skewed_median),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
