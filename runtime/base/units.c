#include "base/units.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"

typedef enum { OTHER, TIME, SIZE, ENERGY, POWER } Dimension;

typedef struct {
    Dimension dimension;
    bool is_shown; /* chosen when formatting, from `factor` up */
    double factor; /* whole numbers, so that a conversion rounds once */
    const char *names[7];
} Unit;

static const Unit UNITS[] = {
    {TIME, true, 1, {"ns", "nsec", "nanosecond", "nanoseconds"}},
    {TIME, true, 1e3, {"µs", "μs", "us", "usec", "microsecond", "microseconds"}},
    {TIME, true, 1e6, {"ms", "msec", "millisecond", "milliseconds"}},
    {TIME, true, 1e9, {"s", "sec", "secs", "second", "seconds"}},
    {TIME, true, 60e9, {"min", "mins", "minute", "minutes"}},
    {TIME, true, 3600e9, {"h", "hr", "hour", "hours"}},
    {TIME, false, 86400e9, {"d", "day", "days"}},
    {SIZE, true, 1, {"B", "byte", "bytes"}},
    {SIZE, true, 0x1p10, {"KiB", "kiB"}},
    {SIZE, true, 0x1p20, {"MiB"}},
    {SIZE, true, 0x1p30, {"GiB"}},
    {SIZE, true, 0x1p40, {"TiB"}},
    {SIZE, false, 1e3, {"kB", "KB", "kilobytes"}},
    {SIZE, false, 1e6, {"MB", "megabytes"}},
    {SIZE, false, 1e9, {"GB", "gigabytes"}},
    {SIZE, false, 1e12, {"TB", "terabytes"}},
    {ENERGY, true, 1, {"µJ", "μJ", "uJ"}},
    {ENERGY, true, 1e3, {"mJ"}},
    {ENERGY, true, 1e6, {"J"}},
    {ENERGY, true, 1e9, {"kJ"}},
    {POWER, true, 1, {"mW"}},
    {POWER, true, 1e3, {"W"}},
    {POWER, true, 1e6, {"kW"}},
};

/* Case matters in a symbol (Mb is not MB) but not in a word. */
static const Unit *find_unit(const char *name, size_t length) {
    static const Unit unknown = {OTHER, false, 1, {0}};
    for (const Unit *unit = UNITS; unit < UNITS + COUNT_OF(UNITS); unit++)
        for (const char *const *known = unit->names; *known; known++)
            if (strlen(*known) == length && !(length > 3 ? strncasecmp : strncmp)(*known, name, length)) return unit;
    return &unknown;
}

/* Multiplies *above and *below by the factors that turn one plain unit into the other. */
static bool relate(const char *from, size_t from_length, const char *to, size_t to_length, double *above,
                   double *below) {
    if (from_length == to_length && !memcmp(from, to, to_length)) return true;
    const Unit *source = find_unit(from, from_length), *target = find_unit(to, to_length);
    *above *= source->factor;
    *below *= target->factor;
    return source->dimension != OTHER && source->dimension == target->dimension;
}

bool units_convert(double *value, const char *from, const char *to) {
    if (text_equal(from, to)) return true;
    if (!from || !to) return false;
    size_t from_top = strcspn(from, "/"), to_top = strcspn(to, "/");
    double factors[2] = {1, 1};
    if (from[from_top] != to[to_top] || !relate(from, from_top, to, to_top, &factors[0], &factors[1])) return false;
    if (from[from_top]) {
        const char *from_bottom = from + from_top + 1, *to_bottom = to + to_top + 1;
        if (!relate(from_bottom, strlen(from_bottom), to_bottom, strlen(to_bottom), &factors[1], &factors[0]))
            return false;
    }
    *value = factors[0] >= factors[1] ? *value * (factors[0] / factors[1]) : *value / (factors[1] / factors[0]);
    return true;
}

bool units_is_known(const char *unit) { return find_unit(unit, strcspn(unit, "/"))->dimension != OTHER; }
bool units_is_time(const char *unit) { return unit && find_unit(unit, strcspn(unit, "/"))->dimension == TIME; }

const char *units_of_name(const char *name) {
    /* These are as often a minimum, a height, a width, a depth or one of a, b and c. */
    static const char *const doubtful[] = {"min", "h", "d", "b", "j", "w", "mj", "mw", "day", "hour", NULL};
    const char *word = name + strlen(name);
    while (word > name && !strchr("_ -.", word[-1])) word--;
    for (const char *const *other = doubtful; *other; other++)
        if (strcasecmp(word, *other) == 0) return NULL;
    /* `bytes_per_second` is no time, and `items_s` may not be. */
    bool is_rate = strcasestr(name, "per_") || strcasestr(name, "per ") || strcasestr(name, "throughput");
    if (strcasecmp(word, "s") == 0 && !strcasestr(name, "time") && !strcasestr(name, "latency") &&
        !strcasestr(name, "duration") && !strcasestr(name, "elapsed"))
        return NULL;
    for (const Unit *unit = UNITS; unit < UNITS + COUNT_OF(UNITS); unit++) {
        if (is_rate && unit->dimension == TIME && unit->factor >= 1e9) continue;
        for (const char *const *known = unit->names; *known; known++)
            if (strcasecmp(word, *known) == 0) return unit->names[0];
    }
    return NULL;
}

bool units_convert_metric(const char *metric, double *value, const char *from, const char *to) {
    if (!from == !to) return units_convert(value, from, to);
    if (strstr(metric, "per_sec") && text_ends(from ? from : to, "/s")) return true;
    const char *stated = units_of_name(metric);
    return stated && units_convert(value, from ? from : stated, to ? to : stated);
}

bool units_split(const char *text, double *number, const char **unit) {
    size_t length = number_prefix(text, strlen(text), number);
    *unit = text + length + strspn(text + length, " ");
    return length && isfinite(*number);
}

bool units_parse(const char *text, const char *unit, double *value) {
    const char *given;
    if (!units_split(text, value, &given)) return false;
    if (!strcmp(given, "m") && units_is_time(unit)) given = "min";
    return !*given || units_convert(value, given, unit);
}

static char *four_digits(Arena *arena, double value, bool may_be_whole) {
    double size = fabs(value);
    if (!isfinite(value) || size == 0) return arena_text(arena, number_format(value).text);
    if (size < 1e-3 || size >= 1e15) return arena_format(arena, "%.3e", value);
    int decimals = 3 - (int)floor(log10(size * 1.00005)); /* 9.9996 rounds up to 10.00 */
    return arena_format(arena, "%.*f", decimals < 0 || (may_be_whole && value == floor(value)) ? 0 : decimals, value);
}

char *units_format(Arena *arena, double value, const char *unit) {
    if (!unit) unit = "";
    size_t top = strcspn(unit, "/");
    const Unit *given = find_unit(unit, top), *chosen = NULL;
    if (given->dimension != OTHER && value != 0 && isfinite(value)) {
        double base = value * given->factor;
        for (const Unit *next = UNITS; next < UNITS + COUNT_OF(UNITS); next++) {
            bool is_clock_unit = next->dimension == TIME && next->factor > 1e9; /* 90 s reads better than 1.5 min */
            double from = next->factor * (is_clock_unit ? 5 : 0.99995);
            bool is_decimal = given->dimension == SIZE && !given->is_shown; /* 1000 MB is 1 GB, not 953.7 MiB */
            bool is_fit = is_decimal ? !next->is_shown || next->factor == 1 : next->is_shown;
            if (next->dimension == given->dimension && is_fit && (!chosen || fabs(base) >= from)) chosen = next;
        }
        if (chosen) {
            char *digits = four_digits(arena, base / chosen->factor, chosen->dimension == SIZE && chosen->factor == 1);
            return arena_format(arena, "%s %s%s", digits, chosen->names[0], unit + top);
        }
    }
    static const char *const prefixes[] = {"", "", "M", "G", "T"};
    double size = fabs(value);
    int thousands = size >= 1e6 && size < 1e15 ? 2 + (size >= 1e9) + (size >= 1e12) : 0;
    if (text_starts(unit, "1/")) unit++;
    return arena_format(arena, "%s%s%s%s", four_digits(arena, value / pow(1000, thousands), !thousands),
                        prefixes[thousands], *unit && *unit != '%' && *unit != '/' ? " " : "", unit);
}
