#include "recipe/source.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

enum { CHARACTERS_BEFORE = 60, COLUMNS_SHOWN = 110 };

void value_copy_place(Value *to, const Value *from) {
    to->source = from->source;
    to->line = from->line;
    to->column = from->column;
}

static const char *find_line(const Source *source, uint32_t number) {
    const char *at = source->text, *end = at + source->length;
    for (; number > 1 && at < end; at++) number -= *at == '\n' || (*at == '\r' && at[1] != '\n');
    return at;
}

static void write_excerpt(Error *error, const Value *place) {
    const char *start = find_line(place->source, place->line), *end = start + strcspn(start, "\r\n"), *mark = start;
    for (uint32_t column = 1; column < place->column && mark < end; column++) {
        utf8_next(&mark, end);
        if (column > CHARACTERS_BEFORE) utf8_next(&start, end);
    }
    Buffer line = {0};
    size_t indent, width;
    buffer_add_text(&line, "");
    text_add_printable(&line, start, (size_t)(mark - start), false);
    text_fit(line.data, line.length, SIZE_MAX, &indent);
    text_add_printable(&line, mark, strnlen(mark, (size_t)(end - mark) < 512 ? (size_t)(end - mark) : 512), false);
    snprintf(error->excerpt, sizeof error->excerpt, "%5u | %.*s\n      | %*s^", place->line,
             (int)text_fit(line.data, line.length, COLUMNS_SHOWN, &width), line.data, (int)indent, "");
    buffer_free(&line);
}

bool source_is_lua(const Source *source) {
    const char *dot = strrchr(source->path, '.');
    return dot && strcasecmp(dot, ".lua") == 0;
}

bool error_place(Error *error, const Value *place) {
    if (*error->place || !place || !place->source) return false;
    if (!place->line) {
        snprintf(error->place, sizeof error->place, "%s", place->source->path);
        return false;
    }
    snprintf(error->place, sizeof error->place, "%s:%u:%u", place->source->path, place->line, place->column);
    write_excerpt(error, place);
    return false;
}

bool fail_at(Error *error, const Value *place, const char *format, ...) {
    Error fresh = {.exit_code = EXIT_INPUT};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
    return error_place(error, place);
}

bool error_suggest_key(Error *error, const char *what, const Value *known) {
    Nearest nearest = {.wanted = what};
    for (size_t i = 0; i < value_count(known); i++) nearest_offer(&nearest, value_key_at(known, i)->text);
    return nearest_hint(&nearest, error);
}
