#include "base/number.h"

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

NumberText number_format(double number) {
    NumberText out;
    if (number_is_integer(number)) {
        snprintf(out.text, sizeof out.text, "%lld", (long long)number);
        return out;
    }
    if (isnan(number)) return (NumberText){"nan"};
    double back = 0;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, number);
        if (number_parse(out.text, &back) && back == number) break;
    }
    return out;
}
