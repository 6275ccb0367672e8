#include "unit.h"

#include "stats/unpaired.h"

static const Design DESIGN = {.threshold = 0.02, .drift = 1};

/* Of the 252 orders of five and five, 1, 1, 2 and 3 have a U of 0 to 3: the interval drops two ratios at each end. */
TEST(separate_sides_have_the_least_chance) {
    Estimate found = stats_unpaired((double[]){10, 11, 12, 13, 14}, 5, (double[]){20, 22, 24, 26, 28}, 5, &DESIGN);
    assert_int_equal(verdict_of(found.evidence), VERDICT_INCONCLUSIVE);
    stats_holm((Estimate *[]){&found}, 1);
    assert_int_equal(verdict_of(found.evidence), VERDICT_WORSE);
    assert_near(found.p_value, 2.0 / 252, 1e-12);
    assert_near(found.ratio, 2.0, 1e-12);
    assert_near(found.low, 22.0 / 14, 1e-12);
    assert_near(found.high, 28.0 / 11, 1e-12);
}

/* Two groups of five ties leave a variance of 25/12 * (11 - 240/90). */
TEST(ties_take_the_normal_curve) {
    double ones[] = {1, 1, 1, 1, 1}, twos[] = {2, 2, 2, 2, 2}, zeros[5] = {0};
    assert_near(stats_unpaired(ones, 5, twos, 5, &DESIGN).p_value, erfc(12 / sqrt(2 * 625.0 / 36)), 1e-12);
    assert_int_equal(verdict_of(stats_unpaired(zeros, 5, zeros, 5, &DESIGN).evidence), VERDICT_SAME);
    assert_true(isnan(stats_unpaired(zeros, 5, ones, 5, &DESIGN).ratio));
}

/* A letter for each of three p-values: y if it is significant, and n if it is not. */
static const char *significant(double first, double second, double third) {
    static char letters[4];
    Estimate estimates[] = {{.p_value = first}, {.p_value = second}, {.p_value = third}};
    stats_holm((Estimate *[]){&estimates[0], &estimates[1], &estimates[2]}, 3);
    for (size_t i = 0; i < 3; i++) letters[i] = estimates[i].evidence.is_sure ? 'y' : 'n';
    return letters;
}

TEST(holm_stops_at_the_first_failure) {
    assert_string_equal(significant(0.04, 0.01, 0.02), "yyy");
    assert_string_equal(significant(0.04, 0.01, 0.03), "nyn");
    assert_string_equal(significant(0.02, 0.02, 0.02), "nnn");
    assert_string_equal(significant(0.02, NAN, 0.02), "yny");
}

TEST(the_window_starts_at_the_last_step) {
    double history[40];
    for (size_t i = 0; i < COUNT_OF(history); i++) history[i] = (i < 25 ? 200 : 100) + (double)(i * 7 % 5) / 4;
    Estimate found = stats_newest(history, 40, 110, &DESIGN);
    assert_int_equal(found.pairs, 15);
    assert_int_equal(verdict_of(found.evidence), VERDICT_SUSPECT);
    assert_int_equal(verdict_of(stats_newest(history, 40, 102, &DESIGN).evidence), VERDICT_SAME);
    assert_int_equal(verdict_of(stats_newest(history, 30, 110, &DESIGN).evidence), VERDICT_INCONCLUSIVE);
    Design higher = {.threshold = 0.02, .is_higher_better = true, .drift = 1};
    assert_int_equal(verdict_of(stats_newest(history, 40, 90, &higher).evidence), VERDICT_SUSPECT);
    assert_int_equal(verdict_of(stats_newest(history, 40, 110, &higher).evidence), VERDICT_INCONCLUSIVE);
}

static Verdict of_two_runs(double factor, size_t count, double step, double drift) {
    static double control[5000], treatment[5000];
    for (size_t i = 0; i < count; i++) {
        control[i] = 100 + step * (double)i / (double)count;
        treatment[i] = factor * control[i];
    }
    Design design = {.threshold = 0.02, .drift = drift};
    return verdict_of(stats_two_runs(control, count, treatment, count, &design).evidence);
}

TEST(two_runs_differ_only_past_the_drift) {
    for (size_t count = 1; count <= 5000; count = count * 4 + 1) {
        assert_int_equal(of_two_runs(1.12, count, 1, 0.5), VERDICT_INCONCLUSIVE);
        assert_int_equal(of_two_runs(1.12, count, 1, 0), VERDICT_WORSE);
        assert_int_equal(of_two_runs(1.6, count, 1, 0.5), VERDICT_WORSE);
        assert_int_equal(of_two_runs(1 / 1.6, count, 1, 0.5), VERDICT_BETTER);
    }
    /* The ratio is past the drift, but the interval is not. */
    assert_int_equal(of_two_runs(1.6, 5, 50, 0.5), VERDICT_INCONCLUSIVE);
    assert_int_equal(of_two_runs(1.12, 2, 0, 0.5), VERDICT_WORSE);
    assert_int_equal(of_two_runs(1.01, 2, 0, 0.5), VERDICT_SAME);
}

TEST(a_run_past_the_drift_needs_no_history) {
    assert_int_equal(verdict_of(stats_newest((double[]){100}, 1, 210, &DESIGN).evidence), VERDICT_WORSE);
    assert_int_equal(verdict_of(stats_newest((double[]){100}, 1, 190, &DESIGN).evidence), VERDICT_INCONCLUSIVE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(separate_sides_have_the_least_chance), cmocka_unit_test(ties_take_the_normal_curve),
        cmocka_unit_test(two_runs_differ_only_past_the_drift),  cmocka_unit_test(a_run_past_the_drift_needs_no_history),
        cmocka_unit_test(holm_stops_at_the_first_failure),      cmocka_unit_test(the_window_starts_at_the_last_step)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
