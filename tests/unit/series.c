#include "unit.h"

#include "store/series.h"

TEST(any_series_comes_back_bit_for_bit) {
    const double oddities[] = {NAN, -0.0, INFINITY, 1e300, 0x1p52 - 1, -1e-9, 0.1 + 0.2};
    uint64_t seed = 4;
    Arena *arena = arena_new();
    int packed_count = 0;
    for (int round = 0; round < 2000; round++) {
        double numbers[40];
        size_t count = random_next(&seed) % COUNT_OF(numbers), count_back;
        for (size_t i = 0; i < count; i++)
            numbers[i] = floor((random_fraction(&seed) - 0.3) * 1e6) / pow(10, (double)(random_next(&seed) % 7));
        if (count && round % 2) numbers[random_next(&seed) % count] = oddities[random_next(&seed) % COUNT_OF(oddities)];
        Buffer packed = {0};
        int decimals = series_pack(numbers, count, &packed);
        const double *back = series_unpack(arena, decimals, (unsigned char *)packed.data, packed.length, &count_back);
        assert_int_equal(count_back, count);
        assert_memory_equal(back, numbers, count * sizeof *numbers);
        packed_count += decimals != SERIES_DOUBLES;
        buffer_free(&packed);
    }
    assert_in_range(packed_count, 900, 1400);
    arena_free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_series_comes_back_bit_for_bit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
