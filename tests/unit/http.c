#include "unit.h"

#include <arpa/inet.h>

#include "fetch/http.h"

/* Addresses are only compared here; none is connected to. */
TEST(metadata_addresses_are_known) {
    const char *texts[] = {"169.254.169.254", "::ffff:169.254.170.2", "fd00:ec2::254",
                           "127.0.0.1",       "169.255.0.1",          "::1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct sockaddr_in four = {.sin_family = AF_INET};
        struct sockaddr_in6 six = {.sin6_family = AF_INET6};
        bool is_four = inet_pton(AF_INET, texts[i], &four.sin_addr) == 1;
        assert_true(is_four || inet_pton(AF_INET6, texts[i], &six.sin6_addr) == 1);
        assert_int_equal(address_is_metadata(is_four ? (void *)&four : (void *)&six), i < 3);
    }
}

TEST(a_url_loses_its_secrets) {
    Arena *arena = arena_new();
    assert_string_equal(url_redacted(arena, "https://me:p@ss@example.org:8/a@b?sig=1#c"), "https://example.org:8/a@b");
    assert_string_equal(url_redacted(arena, "git@example.org:a.git"), "git@example.org:a.git");
    arena_free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(metadata_addresses_are_known),
                                       cmocka_unit_test(a_url_loses_its_secrets)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
