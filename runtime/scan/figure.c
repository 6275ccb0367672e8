#include "scan/figure.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

enum { LONGEST_NUMBER = 400, EXPONENT_ROOM = 8, LONGEST_SHOWN = 60 };

static bool is_digit(const char *at, const char *end) { return at < end && *at >= '0' && *at <= '9'; }

static size_t one_of(const char *at, const char *end, const char *const *texts) {
    for (; *texts; texts++)
        if ((size_t)(end - at) >= strlen(*texts) && !strncasecmp(at, *texts, strlen(*texts))) return strlen(*texts);
    return 0;
}

#define ONE_OF(at, end, ...) one_of(at, end, (const char *const[]){__VA_ARGS__, NULL})
#define SPACES " ", "\t", "\u00A0", "\u202F", "\u2009"

Span span_trimmed(Span text) {
    if (!text.start) return (Span){"", 0};
    const char *at = text.start, *end = at + text.length;
    for (size_t space; at < end && !isgraph(*at & 0xFF) && (space = ONE_OF(at, end, SPACES));) at += space;
    while (end > at && (end[-1] == ' ' || end[-1] == '\t')) end--;
    while (end - at >= 2 && end[-1] == '\xA0' && end[-2] == '\xC2') end -= 2;
    return (Span){at, (size_t)(end - at)};
}

/* The digits of a number in groups, and the one byte that stood before each. Spaces and apostrophes are all ' '. */
typedef struct {
    Span digits[12];
    char separators[12];
    size_t count;
} Groups;

static const char *read_groups(const char *at, const char *end, Groups *groups) {
    for (char separator = '\0'; groups->count < COUNT_OF(groups->digits);) {
        const char *start = at;
        while (is_digit(at, end)) at++;
        groups->separators[groups->count] = separator;
        groups->digits[groups->count++] = (Span){start, (size_t)(at - start)};
        size_t length = ONE_OF(at, end, ",", ".", "'", "\u2019", SPACES);
        if (!length || !is_digit(at + length, end)) break;
        separator = (char)(*at == ',' || *at == '.' ? *at : ' ');
        at += length;
    }
    return at;
}

/* Whether the first `count` groups are thousands: 1,234,567, or 12,34,567 as in India. */
static bool are_thousands(const Groups *groups, size_t count) {
    Span first = groups->digits[0];
    bool fits = count == 1 || (first.length && first.length <= 3 && *first.start != '0');
    for (size_t i = 1; i < count; i++)
        fits &= groups->separators[i] == groups->separators[1] &&
                (groups->digits[i].length == 3 || (groups->digits[i].length == 2 && i + 1 < count));
    return fits;
}

/* Sets the kind and the mark, and returns how many of the groups are the whole part. */
static size_t find_decimals(const Groups *groups, char known_mark, Figure *figure) {
    size_t count = groups->count;
    char last = groups->separators[count - 1];
    bool may_be_whole = are_thousands(groups, count);
    bool may_be_decimal =
        count > 1 && last != ' ' && are_thousands(groups, count - 1) && (count == 2 || last != groups->separators[1]);
    figure->kind = may_be_whole || may_be_decimal ? FIGURE_NUMBER : FIGURE_NONE;
    if (may_be_whole && may_be_decimal) {
        if (!known_mark && last == ',') figure->kind = FIGURE_AMBIGUOUS;
        return known_mark && known_mark != last ? count : count - 1;
    }
    if (may_be_decimal) figure->mark = last;
    else if (last && last != ' ') figure->mark = last == ',' ? '.' : ',';
    return may_be_decimal ? count - 1 : count;
}

static const char *read_number(const char *at, const char *end, char mark, Figure *figure) {
    size_t minus = ONE_OF(at, end, "-", "\u2212"), word;
    at += minus ? minus : at < end && *at == '+';
    if ((word = ONE_OF(at, end, "infinity", "inf", "nan"))) {
        *figure = (Figure){.kind = FIGURE_NUMBER, .value = tolower(*at) == 'n' ? NAN : minus ? -INFINITY : INFINITY};
        return at + word;
    }
    Groups groups = {0};
    const char *start = at;
    at = read_groups(at, end, &groups);
    if (at == start || at - start > LONGEST_NUMBER) return at;
    size_t whole_count = find_decimals(&groups, mark, figure);
    char plain[LONGEST_NUMBER + 16] = "-";
    size_t length = minus ? 1 : 0;
    for (size_t i = 0; i < groups.count; i++) {
        if (i == whole_count) plain[length++] = '.';
        memcpy(plain + length, groups.digits[i].start, groups.digits[i].length);
        length += groups.digits[i].length;
    }
    size_t rest = end - at < EXPONENT_ROOM ? (size_t)(end - at) : EXPONENT_ROOM;
    memcpy(plain + length, at, rest);
    at += number_prefix(plain, length + rest, &figure->value) - length;
    if (is_digit(at, end)) figure->kind = FIGURE_NONE; /* an exponent that was cut short */
    return at;
}

Figure figure_read(Span text, char mark) {
    Figure figure = {0};
    text = span_trimmed(text);
    const char *end = text.start + text.length;
    Span unit = {read_number(text.start, end, mark, &figure), 0};
    unit = span_trimmed((Span){unit.start, (size_t)(end - unit.start)});
    if (unit.length >= sizeof figure.unit ||
        (unit.length && !isfinite(figure.value) && isalpha((unsigned char)unit.start[-1])))
        figure.kind = FIGURE_NONE;
    else memcpy(figure.unit, unit.start, unit.length);
    return figure;
}

static Span captured(Capture capture, const Span *groups) {
    size_t count = capture.regex ? regex_group_count(capture.regex) : 0, group = (size_t)capture.group;
    for (size_t i = count; !capture.group && i; i--)
        if (groups[i].start && (int)i != capture.unit_group) group = i;
    return group || !count ? groups[group] : (Span){0};
}

Span capture_text(Capture capture, const Span *groups) { return span_trimmed(captured(capture, groups)); }

/* `(\d+)` takes only the 1 of 1,234.5. A neighbour that the pattern itself names is meant to be left out. */
static bool is_cut_short(Capture capture, const Span *groups, Span line, Span text) {
    const char *start = text.start, *stop = start + text.length, *end = line.start + line.length;
    if ((stop == groups->start + groups->length || regex_skips_blindly(capture.regex)) && stop < end &&
        is_digit(stop - 1, stop)) {
        bool has_exponent = (*stop == 'e' || *stop == 'E') &&
                            is_digit(stop + 1 + (stop + 1 < end && (stop[1] == '-' || stop[1] == '+')), end);
        if (has_exponent || is_digit(stop + (*stop == '.' || *stop == ','), end)) return true;
    }
    if (start == line.start || (start != groups->start && !regex_skips_blindly(capture.regex))) return false;
    const char *before = start - 1;
    bool follows_digit = before > line.start && is_digit(before - 1, end);
    if (*before != '-' && *before != '+') return is_digit(before, end) || (follows_digit && strchr(".,eE'", *before));
    if (before - line.start >= 2 && tolower(before[-1]) == 'e' && is_digit(before - 2, end)) return true;
    return *before == '-' &&
           (before == line.start || !(isalnum((unsigned char)before[-1]) || strchr("-_)]", before[-1])));
}

static bool is_unit(const char *text, const char *expected) {
    return units_is_known(text) || text_equal(text, expected) || !strcmp(text, "%");
}

bool figure_capture(Capture capture, const Span *groups, Span line, const char *expected_unit, Figure *figure,
                    Error *error) {
    Span text = captured(capture, groups), unit = capture.unit_group ? groups[capture.unit_group] : (Span){0};
    figure->unit[0] = '\0';
    if (text.length && number_prefix(text.start, text.length, &figure->value) == text.length) {
        figure->kind = FIGURE_NUMBER;
    } else {
        text = span_trimmed(text);
        while (text.length && strchr(",;.", text.start[text.length - 1])) text.length--; /* as in "loss=0.5, step=3" */
        *figure = figure_read(text, '\0');
        if (*figure->unit && !is_unit(figure->unit, expected_unit)) figure->kind = FIGURE_NONE;
    }
    int shown = (int)(text.length < LONGEST_SHOWN ? text.length : LONGEST_SHOWN);
    if (figure->kind == FIGURE_NONE) return fail_input(error, "\"%.*s\" is not a number", shown, text.start);
    if (figure->kind == FIGURE_AMBIGUOUS)
        return fail_input(error, "the comma in \"%.*s\" may mark thousands or decimals", shown, text.start);
    if (capture.regex && is_cut_short(capture, groups, line, text)) {
        const char *start = text.start, *stop = start + text.length;
        while (start > line.start && start[-1] && strchr("0123456789.,+-eE", start[-1]) &&
               text.start - start < LONGEST_SHOWN)
            start--;
        while (stop < line.start + line.length && *stop && strchr("0123456789.,+-eE", *stop) &&
               stop - start < 2 * LONGEST_SHOWN)
            stop++;
        return fail_input(error, "the regex takes only \"%.*s\" of \"%.*s\"; (\\S+) takes a whole number", shown,
                          text.start, (int)(stop - start), start);
    }
    if (unit.length && unit.length < sizeof figure->unit) {
        memcpy(figure->unit, unit.start, unit.length);
        figure->unit[unit.length] = '\0';
    }
    return true;
}
