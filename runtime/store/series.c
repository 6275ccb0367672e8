#include "store/series.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "doubles are stored as they lie in memory");

enum { MOST_DECIMALS = 12, LONGEST_VARINT = 10 };

static double scale_of(int decimals) {
    double scale = 1;
    while (decimals-- > 0) scale *= 10;
    return scale;
}

static bool to_integer(double number, double scale, int64_t *integer) {
    if (!(fabs(number * scale) < 0x1p52) || (number == 0 && signbit(number))) return false;
    *integer = (int64_t)(number * scale + (number < 0 ? -0.5 : 0.5));
    return (double)*integer / scale == number;
}

/* Returns how many numbers it could pack. */
static size_t pack_scaled(const double *numbers, size_t count, double scale, Buffer *out) {
    int64_t previous = 0, integer;
    size_t done = 0;
    for (out->length = 0; done < count && to_integer(numbers[done], scale, &integer); done++, previous = integer) {
        uint64_t rest =
            integer < previous ? 2 * (uint64_t)(previous - integer) - 1 : 2 * (uint64_t)(integer - previous);
        if (out->capacity - out->length <= LONGEST_VARINT) buffer_reserve(out, LONGEST_VARINT);
        for (; rest >= 0x80; rest >>= 7) out->data[out->length++] = (char)(rest | 0x80);
        out->data[out->length++] = (char)rest;
    }
    return done;
}

int series_pack(const double *numbers, size_t count, Buffer *out) {
    size_t misfit = 0;
    for (int decimals = 0; count && decimals <= MOST_DECIMALS; decimals++) {
        if (!to_integer(numbers[misfit], scale_of(decimals), &(int64_t){0})) continue;
        if ((misfit = pack_scaled(numbers, count, scale_of(decimals), out)) == count) return decimals;
    }
    out->length = 0;
    buffer_add(out, numbers, count * sizeof *numbers);
    return SERIES_DOUBLES;
}

const double *series_unpack(Arena *arena, int decimals, const unsigned char *bytes, size_t length, size_t *count) {
    *count = decimals == SERIES_DOUBLES ? length / sizeof(double) : 0;
    if (decimals == SERIES_DOUBLES) return (const void *)arena_bytes(arena, (const char *)bytes, length);
    for (size_t i = 0; i < length; i++) *count += bytes[i] < 0x80;
    double *numbers = arena_allocate(arena, *count * sizeof *numbers), scale = scale_of(decimals);
    uint64_t integer = 0, zigzag = 0;
    for (size_t i = 0, done = 0, shift = 0; i < length; i++) {
        zigzag |= (uint64_t)(bytes[i] & 0x7F) << shift % 64;
        shift += 7;
        if (bytes[i] >= 0x80) continue;
        integer += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
        numbers[done++] = (double)(int64_t)integer / scale;
        zigzag = shift = 0;
    }
    return numbers;
}
