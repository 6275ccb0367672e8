#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "scan/sweep.h"

/* Exactly as long as asked, so that the sanitizers see a read past the end. */
static char *random_bytes(uint64_t *seed, size_t length, const char *alphabet) {
    char *bytes = allocate(length);
    for (size_t i = 0; i < length; i++) bytes[i] = alphabet[random_next(seed) % strlen(alphabet)];
    return bytes;
}

TEST(finding_agrees_with_memmem) {
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        size_t length = 1 + random_next(&seed) % 700, wanted_length = 1 + random_next(&seed) % (round % 8 ? 10 : 200);
        char *text = random_bytes(&seed, length, "ab\xFF"), *wanted = random_bytes(&seed, wanted_length, "ab");
        if (round % 3 && wanted_length <= length)
            memcpy(text + random_next(&seed) % (length - wanted_length + 1), wanted, wanted_length);
        const char *place = memmem(text, length, wanted, wanted_length);
        assert_ptr_equal(sweep_find(text, text + length, wanted, wanted_length), place ? place : text + length);
        free(text);
        free(wanted);
    }
}

TEST(a_survey_misses_no_byte) {
    uint64_t seed = 2;
    for (int round = 0; round < 3000; round++) {
        size_t length = 1 + random_next(&seed) % (round % 10 ? 100 : 20000), line_ends = 0;
        char *text = random_bytes(&seed, length, round % 4 ? "a\n" : "\n"), odd = "a\r\x80"[round % 3];
        text[random_next(&seed) % length] = odd;
        for (size_t i = 0; i < length; i++) line_ends += text[i] == '\n';
        Survey found = sweep_survey(text, length);
        assert_int_equal(found.line_ends, line_ends);
        assert_int_equal(found.has_return, odd == '\r');
        assert_int_equal(found.is_ascii, odd != '\x80');
        free(text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finding_agrees_with_memmem),
                                       cmocka_unit_test(a_survey_misses_no_byte)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
