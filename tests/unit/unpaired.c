#include "unit.h"

#include "stats/unpaired.h"

static const Design DESIGN = {.threshold = 0.02};

/* Of the 252 orders of five and five, 1, 1, 2 and 3 have a U of 0 to 3: the interval drops two ratios at each end. */
TEST(separate_sides_have_the_least_chance) {
    double chance;
    Finding found =
        stats_unpaired((double[]){10, 11, 12, 13, 14}, 5, (double[]){20, 22, 24, 26, 28}, 5, &DESIGN, &chance);
    assert_int_equal(found.verdict, VERDICT_WORSE);
    assert_near(chance, 2.0 / 252, 1e-12);
    assert_near(found.ratio, 2.0, 1e-12);
    assert_near(found.low, 22.0 / 14, 1e-12);
    assert_near(found.high, 28.0 / 11, 1e-12);
}

/* Two groups of five ties leave a variance of 25/12 * (11 - 240/90). */
TEST(ties_take_the_normal_curve) {
    double chance, ones[] = {1, 1, 1, 1, 1}, twos[] = {2, 2, 2, 2, 2}, zeros[5] = {0};
    stats_unpaired(ones, 5, twos, 5, &DESIGN, &chance);
    assert_near(chance, erfc(12 / sqrt(2 * 625.0 / 36)), 1e-12);
    assert_int_equal(stats_unpaired(zeros, 5, zeros, 5, &DESIGN, &chance).verdict, VERDICT_SAME);
    assert_true(isnan(stats_unpaired(zeros, 5, ones, 5, &DESIGN, &chance).ratio));
}

TEST(holm_stops_at_the_first_failure) {
    assert_near(stats_holm((double[]){0.04, 0.01, 0.02}, 3), 0.04, 0);
    assert_near(stats_holm((double[]){0.04, 0.01, 0.03}, 3), 0.01, 0);
    assert_true(stats_holm((double[]){0.02, 0.02, 0.02}, 3) < 0);
}

TEST(the_window_starts_at_the_last_step) {
    double history[40];
    for (size_t i = 0; i < COUNT_OF(history); i++) history[i] = (i < 25 ? 200 : 100) + (double)(i * 7 % 5) / 4;
    Finding found = stats_newest(history, 40, 110, &DESIGN);
    assert_int_equal(found.pairs, 15);
    assert_int_equal(found.verdict, VERDICT_SUSPECT);
    assert_int_equal(stats_newest(history, 40, 102, &DESIGN).verdict, VERDICT_SAME);
    assert_int_equal(stats_newest(history, 30, 110, &DESIGN).verdict, VERDICT_INCONCLUSIVE);
    Design higher = {.threshold = 0.02, .is_higher_better = true};
    assert_int_equal(stats_newest(history, 40, 90, &higher).verdict, VERDICT_SUSPECT);
    assert_int_equal(stats_newest(history, 40, 110, &higher).verdict, VERDICT_INCONCLUSIVE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separate_sides_have_the_least_chance), cmocka_unit_test(ties_take_the_normal_curve),
        cmocka_unit_test(holm_stops_at_the_first_failure), cmocka_unit_test(the_window_starts_at_the_last_step)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
