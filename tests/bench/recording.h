/* Recorded times of consecutive runs of one job, dealt to the two sides of a comparison. */
#pragma once
#include <stdio.h>
#include <stdlib.h>

#include "stats/paired.h"

enum { MOST_PAIRS = 320, MOST_TIMES = 1 << 20 };

static double times[MOST_TIMES];
static size_t time_count;
static unsigned short seed[3];

static inline void rewind_recording(void) {
    for (unsigned short i = 0; i < 3; i++) seed[i] = i + 1;
}

/* Reads the times from standard input, and gives the number of rounds that the command line asks for. */
static inline long read_recording(int count, char **arguments) {
    long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 1000;
    char line[64];
    while (time_count < MOST_TIMES && fgets(line, sizeof line, stdin)) {
        double time = strtod(line, NULL);
        if (time > 0) times[time_count++] = time;
    }
    if (time_count < 2 * MOST_PAIRS || rounds < 1) {
        fprintf(stderr, "%s needs a round or more, and %d times or more\n", arguments[0], 2 * MOST_PAIRS);
        exit(2);
    }
    rewind_recording();
    return rounds;
}

/* Deals a window of the times to the control and the treatment, with a coin for each pair. */
static inline void deal_pairs(double values[2][MOST_PAIRS]) {
    const double *window = times + (size_t)(erand48(seed) * (double)(time_count - 2 * MOST_PAIRS));
    for (size_t pair = 0; pair < MOST_PAIRS; pair++) {
        size_t first = erand48(seed) < 0.5;
        values[first][pair] = window[2 * pair];
        values[!first][pair] = window[2 * pair + 1];
    }
}
