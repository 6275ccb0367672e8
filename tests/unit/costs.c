#include "unit.h"

#include "stats/costs.h"

/* The figures are from printed tables of Student's t. */
TEST(the_bounds_are_those_of_the_tables) {
    assert_near(student_bound(0.05, 1), 12.706, 1e-4);
    assert_near(student_bound(0.05, 2), 4.3027, 1e-4);
    assert_near(student_bound(0.01, 9), 3.2498, 1e-4);
    assert_near(student_bound(0.001, 30), 3.6460, 1e-4);
}

TEST(an_interval_is_that_of_a_paired_test) {
    double control[] = {10, 20, 30}, treatment[] = {11, 22, 33};
    CostChange found = stats_cost_change(control, treatment, 3, (ScaleError){0}, 1);
    assert_near(found.high - 2, 4.3027 / sqrt(3), 1e-4);
    assert_true(stats_cost_change(control, treatment, 3, (ScaleError){0}, 10).high > found.high);
    assert_true(isnan(stats_cost_change(control, treatment, 1, (ScaleError){0}, 1).low));

    CostChange scaled = stats_cost_change(control, control, 3, (ScaleError){0.01, 31}, 1);
    assert_near(scaled.high, 0.2 * 2.0423, 2e-3);
}

/* Each function's share wanders between trials, and the machine's speed moves them all. */
TEST(forty_unchanged_functions_raise_an_alarm_once_in_twenty_at_most) {
    enum { FUNCTIONS = 40, PAIRS = 10, ROUNDS = 400 };
    uint64_t seed = 1;
    int alarms = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double speeds[2][PAIRS];
        for (int i = 0; i < 2 * PAIRS; i++) speeds[i % 2][i / 2] = 1 + 0.2 * random_fraction(&seed);
        bool has_alarm = false;
        for (int function = 0; function < FUNCTIONS; function++) {
            double costs[2][PAIRS];
            for (int i = 0; i < 2 * PAIRS; i++)
                costs[i % 2][i / 2] = speeds[i % 2][i / 2] * (1 - 0.2 * log(random_fraction(&seed)));
            CostChange found = stats_cost_change(costs[0], costs[1], PAIRS, (ScaleError){0}, FUNCTIONS);
            has_alarm = has_alarm || found.low > 0 || found.high < 0;
        }
        alarms += has_alarm;
    }
    assert_in_range(alarms, 1, ROUNDS / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bounds_are_those_of_the_tables),
        cmocka_unit_test(an_interval_is_that_of_a_paired_test),
        cmocka_unit_test(forty_unchanged_functions_raise_an_alarm_once_in_twenty_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
