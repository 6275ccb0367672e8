/* Numbers and units. A plain number reads as strtod reads it, in a recipe and in a log, and survives being written. */
#include "fuzz.h"

#include "base/number.h"
#include "base/units.h"
#include "scan/figure.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    double number, again;
    for (const char *const *unit = (const char *[]){"s", "B", "kB/ms", NULL}; *unit; unit++)
        if (units_parse(text, *unit, &number)) units_format(arena, number, *unit);
    figure_read((Span){text, length}, ',');
    Figure figure = figure_read((Span){text, length}, 0);
    if (figure.kind == FIGURE_NUMBER) units_format(arena, figure.value, figure.unit);
    Span groups[REGEX_MAX_GROUPS] = {{text + length / 3, length / 2}};
    figure_capture((Capture){0}, groups, (Span){text, length}, "ms", &(Figure){0}, &(Error){0});
    if (strlen(text) != length || !number_parse(text, &number)) return;
    REQUIRE(number == strtod(text, NULL));
    REQUIRE(figure.kind != FIGURE_NUMBER || figure.value == number);
    REQUIRE(number_parse(number_format(number).text, &again) && again == number);
}
