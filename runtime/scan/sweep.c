#include "scan/sweep.h"

#include <string.h>

#include "base/text.h"

#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WITH_WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WITH_WIDE_VECTORS
#endif

enum { LANES = 32 };

WITH_WIDE_VECTORS Survey sweep_survey(const char *bytes, size_t length) {
    enum { MOST_ROUNDS = 255 }; /* a lane counts to 255 */
    Survey found = {.has_return = memchr(bytes, '\r', length)};
    char all[LANES] = {0};
    const char *end = bytes + length;
    for (size_t rounds; (rounds = (size_t)(end - bytes) / LANES);) {
        unsigned char ends[LANES] = {0};
        for (rounds = rounds < MOST_ROUNDS ? rounds : MOST_ROUNDS; rounds; rounds--, bytes += LANES) {
            for (int lane = 0; lane < LANES; lane++) {
                ends[lane] += bytes[lane] == '\n';
                all[lane] |= bytes[lane];
            }
        }
        for (int lane = 0; lane < LANES; lane++) found.line_ends += ends[lane];
    }
    found.is_ascii = text_is_ascii(all, LANES) && text_is_ascii(bytes, (size_t)(end - bytes));
    for (; bytes < end; bytes++) found.line_ends += *bytes == '\n';
    return found;
}

/* Three of the wanted bytes rule out nearly every place, and they are tested at many places at once. */
WITH_WIDE_VECTORS const char *sweep_find(const char *start, const char *end, const char *wanted, size_t length) {
    enum { PLACES = 4 * LANES };
    size_t middle = length / 2, last = length - 1;
    for (; (size_t)(end - start) >= PLACES + last; start += PLACES) {
        unsigned char fits[PLACES], any[LANES];
#pragma GCC unroll 4
        for (size_t from = 0; from < PLACES; from += LANES) {
            for (size_t lane = 0; lane < LANES; lane++) {
                const char *at = start + from + lane;
                fits[from + lane] = (*at == *wanted) & (at[middle] == wanted[middle]) & (at[last] == wanted[last]);
            }
        }
        for (size_t lane = 0; lane < LANES; lane++)
            any[lane] = fits[lane] | fits[LANES + lane] | fits[2 * LANES + lane] | fits[3 * LANES + lane];
        uint64_t words[LANES / 8];
        memcpy(words, any, LANES);
        if (!(words[0] | words[1] | words[2] | words[3])) continue;
        for (const unsigned char *fit = fits; (fit = memchr(fit, 1, (size_t)(fits + PLACES - fit))); fit++)
            if (!memcmp(start + (fit - fits), wanted, length)) return start + (fit - fits);
    }
    const char *place = memmem(start, (size_t)(end - start), wanted, length);
    return place ? place : end;
}
