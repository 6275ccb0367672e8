#include "recipe/shape.h"

#include <string.h>

#include "base/text.h"

/* Names a value, but only when a message needs it. */
typedef struct {
    const char *noun, *key;
} Name;

static const Value *check(Arena *arena, const Shape *shape, const Value *value, Name name, Error *error);

static const char *spell(Arena *arena, Name name) {
    if (!name.key) return name.noun;
    return arena_format(arena, "%s%s\"%s\"", name.noun ? name.noun : "", name.noun ? " " : "", name.key);
}

static const Value *refuse(Arena *arena, const Shape *shape, const Value *value, Name name, Error *error) {
    const char *text = value_is_scalar(value) ? value_to_text(arena, value) : NULL;
    const char *found = text && *text                 ? arena_format(arena, "\"%.200s\"", text)
                        : text || !value_count(value) ? "empty"
                        : value->kind == VALUE_LIST   ? "a list"
                                                      : "a map";
    fail_at(error, value, "%s must be %s, but is %s", spell(arena, name), shape->expected, found);
    Nearest nearest = {.wanted = text};
    for (const char *const *word = shape->words; text && word && *word; word++) nearest_offer(&nearest, *word);
    nearest_hint(&nearest, error);
    if (value->kind == VALUE_MAP && value->length && shape->scalar)
        error_hint(error, "text that holds \": \" needs quotes around it");
    return NULL;
}

static const Value *check_scalar(Arena *arena, const Shape *shape, const Value *value, Name name, Error *error) {
    Value *spelt = arena_allocate(arena, sizeof *spelt);
    *spelt = *value;
    spelt->text = value_to_text(arena, value);
    spelt->length = strlen(spelt->text);
    error->message[0] = '\0';
    const Value *checked = shape->scalar(arena, shape, spelt, error);
    if (!checked && !*error->message) return refuse(arena, shape, value, name, error);
    if (!checked) error_place(error, value);
    return checked;
}

static const Shape *find_field(const Shape *shape, const char *key, Nearest *nearest) {
    for (size_t i = 0; i < COUNT_OF(shape->fields); i++) {
        for (const Field *field = shape->fields[i]; field && field->name; field++) {
            if (nearest) nearest_offer(nearest, field->name);
            else if (!strcmp(field->name, key)) return field->shape;
        }
    }
    return shape->member;
}

static const Value *check_map(Arena *arena, const Shape *shape, const Value *value, Name name, Error *error) {
    Value *map = value_map(arena);
    value_copy_place(map, value);
    for (size_t i = 0; i < value_count(value); i++) {
        const Value *key = value_key_at(value, i);
        if (text_starts(key->text, "x-")) continue;
        const Shape *member_shape = find_field(shape, key->text, NULL);
        if (!member_shape || !*key->text) {
            fail_at(error, key, "%s has an %s key \"%s\"", spell(arena, name), *key->text ? "unknown" : "empty",
                    key->text);
            Nearest nearest = {.wanted = key->text};
            find_field(shape, key->text, &nearest);
            nearest_hint(&nearest, error);
            return NULL;
        }
        const Value *member =
            check(arena, member_shape, value_at(value, i), (Name){member_shape->noun, key->text}, error);
        if (!member) return NULL;
        value_set(map, key, member);
    }
    return map;
}

static const Value *check_list(Arena *arena, const Shape *shape, const Value *value, Name name, Error *error) {
    bool is_single =
        value->kind != VALUE_NULL && value->kind != VALUE_LIST && (value_is_scalar(value) || value->length);
    size_t count = is_single ? 1 : value_count(value);
    if ((is_single && !shape->wraps) || (!count && shape->needs_content))
        return refuse(arena, shape, value, name, error);
    Value *list = value_list(arena);
    value_copy_place(list, value);
    Name item_name = is_single ? name : (Name){"an item of", name.key ? name.key : name.noun};
    for (size_t i = 0; i < count; i++) {
        const Value *item = check(arena, shape->item, is_single ? value : value_at(value, i), item_name, error);
        if (!item) return NULL;
        value_push(list, item);
    }
    return list;
}

static const Value *check(Arena *arena, const Shape *shape, const Value *value, Name name, Error *error) {
    if (shape->accepts_anything || (shape->accepts_null && value->kind == VALUE_NULL)) return value;
    if (shape->scalar && value_is_scalar(value)) return check_scalar(arena, shape, value, name, error);
    /* Lua has one empty table for both lists and maps. */
    bool is_empty = value->kind == VALUE_NULL || (value->kind == VALUE_LIST && !value->length && !shape->item);
    if ((shape->fields[0] || shape->member) && (value->kind == VALUE_MAP || is_empty))
        return check_map(arena, shape, value, name, error);
    return shape->item ? check_list(arena, shape, value, name, error) : refuse(arena, shape, value, name, error);
}

const Value *shape_check(Arena *arena, const Shape *shape, const Value *value, const char *what, Error *error) {
    return check(arena, shape, value, (Name){what, NULL}, error);
}
