#include "stats/selection.h"

#include <stdint.h>
#include <string.h>

/* Doubles in their order, numbered from zero both ways. */
static double double_at(int64_t position) {
    int64_t bits = position < 0 ? -position : position;
    double size;
    memcpy(&size, &bits, sizeof size);
    return position < 0 ? -size : size;
}

/* Bisection over all the doubles takes 64 counts. */
double select_by_rank(const void *set, CountUpTo *count_up_to, size_t rank) {
    int64_t high = INT64_C(0x7FF0000000000000), low = -high;
    while (low < high) {
        int64_t middle = low + (int64_t)(((uint64_t)high - (uint64_t)low) / 2);
        if (count_up_to(set, double_at(middle)) > rank) high = middle;
        else low = middle + 1;
    }
    return double_at(low);
}

double select_median(const void *set, CountUpTo *count_up_to, size_t total) {
    double lower = select_by_rank(set, count_up_to, (total - 1) / 2);
    return total % 2 ? lower : (lower + select_by_rank(set, count_up_to, total / 2)) / 2;
}
