#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "base/value.h"
#include "scan/figure.h"

TEST(numbers_read_as_strtod_reads_them_and_round_trip) {
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        char text[64];
        double number = (random_fraction(&seed) - 0.5) * pow(10, (double)(random_next(&seed) % 60) - 30), read;
        snprintf(text, sizeof text, i % 2 ? "%.*E" : "%.*f", (int)(random_next(&seed) % 18), number);
        assert_true(number_parse(text, &read) && read == strtod(text, NULL));
        assert_true(number_parse(number_format(number).text, &read) && read == number);
    }
}

static void expect_as_printf(double number) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number) break;
    }
    assert_string_equal(number_format(number).text, text);
}

TEST(a_number_is_written_as_printf_would_with_the_fewest_digits) {
    uint64_t seed = 2;
    for (int i = 0; i < 50000; i++) {
        double size = pow(10, (double)(random_next(&seed) % 21) - 6), number = (random_fraction(&seed) - 0.5) * size;
        expect_as_printf(number);
        expect_as_printf(round(random_fraction(&seed) * 1e6 + 1) / 1e6 * size);
    }
    for (int power = -20; power < 46; power++) {
        const double edges[] = {ldexp(1, power), pow(10, power % 15), ldexp(3, power)};
        for (size_t i = 0; i < COUNT_OF(edges); i++) {
            expect_as_printf(edges[i]);
            expect_as_printf(nextafter(edges[i], 0));
            expect_as_printf(nextafter(edges[i], INFINITY));
        }
    }
}

TEST(what_is_no_decimal_number_is_refused) {
    const char *texts[] = {"", "-", ".", "0x10", "nan", "inf", "1e", "1e999", "1,5", "1_000", " 1", "1 "};
    for (size_t i = 0; i < COUNT_OF(texts); i++) assert_false(number_parse(texts[i], &(double){0}));
}

TEST(an_exponent_is_never_cut_short) {
    assert_true(figure_read((Span){"1e-000003s", 10}, 0).value == 0.001);
    assert_int_equal(figure_read((Span){"1e-00000003", 11}, 0).kind, FIGURE_NONE);
}

TEST(quantities_are_read_and_shown) {
    const struct {
        const char *text, *unit, *shown;
    } rows[] = {
        {"90", "s", "90.00 s"},
        {"5 min", "s", "5.000 min"},
        {"2h", "s", "120.0 min"},
        {"200ms", "s", "200.0 ms"},
        {"999.96us", "s", "1.000 ms"},
        {"0", "ms", "0 ms"},
        {"16GiB", "B", "16.00 GiB"},
        {"512MB", "B", "488.3 MiB"},
        {"12", "B", "12 B"},
        {"1500", "ns/op", "1.500 µs/op"},
        {"812.5", "1/s", "812.5/s"},
        {"2.5e9", "items/s", "2.500G items/s"},
        {"999999999999999", NULL, "1000T"},
        {"40951", NULL, "40951"},
        {"-0.00001", NULL, "-1.000e-05"},
        {"1 tokens/ms", "tokens/s", "1000 tokens/s"},
    };
    Arena *arena = arena_new();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        double value;
        assert_true(units_parse(rows[i].text, rows[i].unit, &value));
        assert_string_equal(units_format(arena, value, rows[i].unit), rows[i].shown);
    }
    assert_false(units_parse("5Mb", "B", &(double){0}));
    assert_false(units_parse("1 ms/op", "ms", &(double){0}));
    arena_free(arena);
}

TEST(a_large_map_keeps_its_order_and_finds_its_keys) {
    Arena *arena = arena_new();
    Value *map = value_map(arena);
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < 3000; i++) value_put_number(map, arena_format(arena, "key %d", i), i + round);
    assert_int_equal(map->length, 3000);
    for (size_t i = 0; i < 3000; i++) assert_int_equal(value_find(map, arena_format(arena, "key %zu", i)), i);
    assert_true(value_get_number(map, "key 7", 0) == 8 && !value_get(map, "key 3000"));
    arena_free(arena);
}

TEST(bad_utf8_is_repaired_and_escapes_are_stripped) {
    const char *bad = "a\xC0\x80\xED\xA0\x80é\xE2\x82";
    Buffer out = {0};
    utf8_add_repaired(&out, bad, strlen(bad));
    assert_string_equal(out.data, "a�����é��");
    assert_true(utf8_is_valid(out.data, out.length) && !utf8_is_valid(bad, strlen(bad)));
    buffer_free(&out);
    char coloured[] = "\033[1;32ma\033(Bb\033]0;title\ac\033]8;;x\033\\d\033[\ne";
    coloured[text_strip_escapes(coloured, strlen(coloured))] = '\0';
    assert_string_equal(coloured, "abcd\ne");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_read_as_strtod_reads_them_and_round_trip),
        cmocka_unit_test(a_number_is_written_as_printf_would_with_the_fewest_digits),
        cmocka_unit_test(what_is_no_decimal_number_is_refused),
        cmocka_unit_test(an_exponent_is_never_cut_short),
        cmocka_unit_test(quantities_are_read_and_shown),
        cmocka_unit_test(a_large_map_keeps_its_order_and_finds_its_keys),
        cmocka_unit_test(bad_utf8_is_repaired_and_escapes_are_stripped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
