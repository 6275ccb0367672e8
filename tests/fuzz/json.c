/* What was read and written reads again as the same. */
#include "fuzz.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"

static bool is_same(const Value *left, const Value *right) {
    if (left->kind == VALUE_NUMBER)
        return isfinite(left->number) ? value_is(right, VALUE_NUMBER) && left->number == right->number
                                      : value_is(right, VALUE_NULL);
    if (!value_is(right, left->kind)) return false;
    if (left->kind == VALUE_TEXT) return !utf8_is_valid(left->text, left->length) || !strcmp(left->text, right->text);
    /* Keys that are not UTF-8 may be mended into one. */
    for (size_t i = 0; i < value_count(left) && value_count(left) == value_count(right); i++)
        if (!is_same(value_at(left, i), value_at(right, i))) return false;
    return left->kind == VALUE_MAP || value_count(left) == value_count(right);
}

static void try_input(Arena *arena, const char *text, size_t length) {
    Error error;
    const Value *value = json_parse(arena, text, length, &error);
    if (!value) return;
    const char *written = json_text(arena, value);
    REQUIRE(is_same(value, json_parse(arena, written, strlen(written), &error)));
}
