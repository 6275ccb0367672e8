#include "base/number.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum { EXACT_DIGITS = 15, EXACT_POWER = 22 };

static const double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                       1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Appends digits to *whole, which is meaningless past 19 of them. Returns how many there were. */
static size_t read_digits(const char **at, const char *end, uint64_t *whole) {
    const char *start = *at;
    for (; *at < end && **at >= '0' && **at <= '9'; ++*at) *whole = *whole * 10 + (uint64_t)(**at - '0');
    return (size_t)(*at - start);
}

static bool read_minus(const char **at, const char *end) {
    return *at < end && (**at == '+' || **at == '-') && *(*at)++ == '-';
}

size_t number_prefix(const char *text, size_t length, double *number) {
    const char *at = text, *end = text + length;
    bool negative = read_minus(&at, end);
    uint64_t mantissa = 0, exponent = 0;
    size_t digits = read_digits(&at, end, &mantissa), decimals = 0, exponent_digits = 0;
    if (at < end && *at == '.') {
        at++;
        decimals = read_digits(&at, end, &mantissa);
    }
    if (!digits && !decimals) return 0;
    long power = -(long)decimals;
    if (at < end && (*at == 'e' || *at == 'E')) {
        const char *after = at + 1;
        bool negative_exponent = read_minus(&after, end);
        exponent_digits = read_digits(&after, end, &exponent);
        if (exponent_digits) at = after;
        if (exponent_digits <= 3) power += negative_exponent ? -(long)exponent : (long)exponent;
    }
    size_t used = (size_t)(at - text);
    if (digits + decimals <= EXACT_DIGITS && exponent_digits <= 3 && labs(power) <= EXACT_POWER) {
        /* Both operands are exact, so the one rounding gives what strtod would, in a tenth of its time. */
        double size = power < 0 ? (double)mantissa / POWERS_OF_TEN[-power] : (double)mantissa * POWERS_OF_TEN[power];
        *number = negative ? -size : size;
    } else {
        Buffer copy = {0};
        buffer_add(&copy, text, used);
        *number = strtod(copy.data, NULL);
        buffer_free(&copy);
    }
    return used;
}

bool number_parse(const char *text, double *number) {
    size_t length = strlen(text);
    return length && number_prefix(text, length, number) == length && isfinite(*number);
}

bool number_is_integer(double number) { return fabs(number) <= LARGEST_EXACT_INTEGER && number == floor(number); }

/* Writes `digits` with a point before the last `decimals` of them, and no zeros at the end of those. */
static NumberText format_decimal(bool is_negative, uint64_t digits, int decimals) {
    for (; decimals && digits % 10 == 0; decimals--) digits /= 10;
    char reversed[sizeof(NumberText)];
    size_t length = 0;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (decimals && place == decimals) reversed[length++] = '.';
        reversed[length++] = (char)('0' + digits % 10);
    }
    if (is_negative) reversed[length++] = '-';
    NumberText out = {0};
    for (size_t i = 0; i < length; i++) out.text[i] = reversed[length - 1 - i];
    return out;
}

/* What printf would give at 15, 16 or 17 digits, whichever first reads back as the same number, in a tenth of its time.
   The size must be a fraction from 1e-4 to 1e14, where %g uses no exponent and 128 bits hold every product exactly. */
static NumberText format_ordinary(double number) {
    typedef unsigned __int128 Wide;
    int exponent, whole_digits = -3;
    uint64_t mantissa = (uint64_t)ldexp(frexp(fabs(number), &exponent), DBL_MANT_DIG);
    int shift = DBL_MANT_DIG - exponent; /* The size is mantissa / 2^shift. */
    for (Wide scaled = (Wide)mantissa * 1000 >> shift; scaled; scaled /= 10) whole_digits++;
    for (int count = EXACT_DIGITS;; count++) {
        int decimals = count - whole_digits;
        Wide scale = (Wide)POWERS_OF_TEN[decimals], exact = mantissa * scale, unit = (Wide)1 << shift;
        Wide digits = exact >> shift, below = exact & (unit - 1), above = unit - below;
        if (below > above || (below == above && digits % 2)) digits++;
        /* The next number that a double can hold is `scale` away, or half of that just under a power of two. */
        Wide distance = below < above ? below : above;
        bool is_under_power = mantissa == UINT64_C(1) << (DBL_MANT_DIG - 1) && digits << shift < exact;
        if (count == EXACT_DIGITS + 2 || distance * (is_under_power ? 4 : 2) < scale)
            return format_decimal(number < 0, (uint64_t)digits, decimals);
    }
}

NumberText number_format(double number) {
    if (number_is_integer(number)) return format_decimal(number < 0, (uint64_t)fabs(number), 0);
    if (fabs(number) >= 1e-4 && fabs(number) < 1e14) return format_ordinary(number);
    NumberText out;
    if (isnan(number)) return (NumberText){"nan"};
    double back = 0;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, number);
        if (number_parse(out.text, &back) && back == number) break;
    }
    return out;
}
