#include "unit.h"

#include "stats/changepoints.h"

static double values[1500];
static ChangePoint changes[8];

static size_t detect(size_t count) {
    Arena *arena = arena_new();
    size_t found;
    const ChangePoint *all = stats_changepoints(arena, values, count, &found);
    for (size_t i = 0; i < found && i < COUNT_OF(changes); i++) changes[i] = all[i];
    arena_free(arena);
    return found;
}

static void fill(size_t start, size_t end, double value) {
    for (size_t i = start; i < end; i++) values[i] = value;
}

static double random_normal(uint64_t *seed) {
    double radius = sqrt(-2 * log(random_fraction(seed)));
    return radius * cos(2 * M_PI * random_fraction(seed));
}

/* Sizes are in standard deviations of the noise. The step is at index 50 of 100. */
typedef struct {
    double correlation, rise, bend, step, spike;
} Shape;

static size_t detect_in(Shape shape, uint64_t *seed) {
    double noise = random_normal(seed);
    for (int i = 0; i < 100; i++) {
        noise = shape.correlation * noise + sqrt(1 - shape.correlation * shape.correlation) * random_normal(seed);
        double time = i / 100.0, level = shape.rise * time + shape.bend * time * time + (i >= 50 ? shape.step : 0);
        values[i] = exp(0.03 * (level + noise + (i % 37 == 20 ? shape.spike : 0)));
    }
    return detect(100);
}

TEST(a_noiseless_step_has_its_place_and_levels) {
    const double levels[][2] = {{100, 101}, {0.3, 0.1}, {0, 1}, {-1e308, 1e308}, {1e-300, 1e300}};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        for (size_t count = 10; count <= 1000; count *= 10) {
            fill(0, count - 3, levels[i][0]);
            fill(count - 3, count, levels[i][1]);
            assert_int_equal(detect(count), 1);
            assert_int_equal(changes[0].index, count - 3);
            assert_true(changes[0].before == levels[i][0] && changes[0].after == levels[i][1]);
        }
    }
}

TEST(a_constant_a_spike_and_a_ramp_have_no_step) {
    fill(0, 200, 7);
    assert_int_equal(detect(200), 0);
    values[80] = 700;
    assert_int_equal(detect(200), 0);
    for (int first = -50; first <= 100; first += 50) {
        for (int i = 0; i < 200; i++) values[i] = first + i;
        assert_int_equal(detect(200), 0);
    }
}

TEST(gaps_keep_their_places_and_do_not_count) {
    fill(0, 6, 1);
    fill(6, 12, 2);
    values[0] = NAN;
    values[6] = INFINITY;
    assert_int_equal(detect(12), 1);
    assert_int_equal(changes[0].index, 7);
    assert_int_equal(detect(11), 0);
    fill(0, 12, NAN);
    assert_int_equal(detect(12), 0);
    assert_int_equal(detect(0), 0);
}

TEST(only_the_last_thousand_values_are_read) {
    fill(0, 400, 1);
    fill(400, 1200, 2);
    fill(1200, 1500, 3);
    assert_int_equal(detect(1500), 1);
    assert_int_equal(changes[0].index, 1200);
}

TEST(noise_and_trends_are_seldom_steps) {
    const Shape shapes[] = {{.rise = 0}, {.correlation = 0.8}, {.spike = 50}, {.rise = 20}, {.bend = 30}};
    const int most[] = {4, 12, 4, 4, 24};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int flagged = 0;
        for (int round = 0; round < 200; round++) flagged += detect_in(shapes[i], &seed) > 0;
        assert_true(flagged <= most[i]);
    }
}

TEST(a_step_is_found_among_noise_and_trends) {
    const Shape shapes[] = {
        {.step = 3}, {.step = -5, .correlation = 0.5}, {.step = 5, .spike = 50}, {.step = 5, .rise = 20}};
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int found = 0;
        for (int round = 0; round < 200; round++)
            found += detect_in(shapes[i], &seed) == 1 && changes[0].index >= 48 && changes[0].index <= 52;
        assert_true(found >= 180);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_noiseless_step_has_its_place_and_levels),
        cmocka_unit_test(a_constant_a_spike_and_a_ramp_have_no_step),
        cmocka_unit_test(gaps_keep_their_places_and_do_not_count),
        cmocka_unit_test(only_the_last_thousand_values_are_read),
        cmocka_unit_test(noise_and_trends_are_seldom_steps),
        cmocka_unit_test(a_step_is_found_among_noise_and_trends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
