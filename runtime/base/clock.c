#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int64_t clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

char *clock_format(Arena *arena, int64_t timestamp) {
    char text[40];
    struct tm parts;
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){timestamp / 1000000}, &parts));
    return arena_text(arena, text);
}

int64_t clock_parse(const char *text) {
    struct tm parts = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%d", &parts) : NULL;
    if (rest && (*rest == 'T' || *rest == ' ')) rest = strptime(rest + 1, "%H:%M:%S", &parts);
    if (!rest) return 0;
    double fraction = *rest == '.' ? strtod(rest, (char **)&rest) : 0;
    struct tm zone = {0};
    strptime(rest + strspn(rest, " "), "%z", &zone);
    return ((int64_t)timegm(&parts) - zone.tm_gmtoff) * 1000000 + (int64_t)(fraction * 1e6);
}
