#include "base/value.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

enum { INDEXED_FROM = 32 };

Value *value_new(Arena *arena, ValueKind kind) {
    Value *value = arena_allocate(arena, sizeof *value);
    value->kind = kind;
    if (kind == VALUE_LIST || kind == VALUE_MAP) value->arena = arena;
    return value;
}

Value *value_list(Arena *arena) { return value_new(arena, VALUE_LIST); }
Value *value_map(Arena *arena) { return value_new(arena, VALUE_MAP); }

Value *value_number(Arena *arena, double number) {
    Value *value = value_new(arena, VALUE_NUMBER);
    value->number = number;
    return value;
}

Value *value_flag(Arena *arena, bool flag) {
    Value *value = value_number(arena, flag);
    value->kind = VALUE_FLAG;
    return value;
}

Value *value_bytes(Arena *arena, const char *bytes, size_t length) {
    Value *value = value_new(arena, VALUE_TEXT);
    value->text = arena_bytes(arena, bytes, length);
    value->length = length;
    return value;
}

Value *value_text(Arena *arena, const char *text) {
    return text ? value_bytes(arena, text, strlen(text)) : value_new(arena, VALUE_NULL);
}

Value *value_series(Arena *arena, const double *numbers, size_t count) {
    Value *value = value_new(arena, VALUE_SERIES);
    value->series = numbers;
    value->length = count;
    return value;
}

Value *value_series_copy(Arena *arena, const double *numbers, size_t count) {
    return value_series(arena, (const void *)arena_bytes(arena, (const char *)numbers, count * sizeof *numbers), count);
}

Value *value_word(Arena *arena, const char *bytes, size_t length) {
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const flags[] = {"false", "true", "False", "True", "FALSE", "TRUE", NULL};
    Value *value = value_bytes(arena, bytes, length);
    int flag = text_index(value->text, flags);
    if (flag >= 0) {
        value->kind = VALUE_FLAG;
        value->number = flag % 2;
    } else if (text_index(value->text, nulls) >= 0) {
        value->kind = VALUE_NULL;
    } else if (number_parse(value->text, &value->number)) {
        value->kind = VALUE_NUMBER;
    }
    return value;
}

bool value_is(const Value *value, ValueKind kind) { return value && value->kind == kind; }
bool value_is_scalar(const Value *value) { return value && value->kind <= VALUE_TEXT; }

size_t value_count(const Value *container) {
    return value_is(container, VALUE_LIST) || value_is(container, VALUE_MAP) ? container->length : 0;
}

const Value *value_at(const Value *container, size_t position) {
    if (position >= value_count(container)) return NULL;
    return container->items[container->kind == VALUE_MAP ? 2 * position + 1 : position];
}

const Value *value_key_at(const Value *map, size_t position) { return map->items[2 * position]; }

/* The index has four slots for each member at the last power of two, so it is never over half full.
   A slot holds a position plus one. Returns the key's slot, or the empty one where it belongs. */
static uint32_t *find_slot(const Value *map, const char *key) {
    size_t mask = ((size_t)4 << (63 - __builtin_clzll(map->length))) - 1;
    size_t slot = text_hash(key, strlen(key)) & mask;
    while (map->index[slot] && strcmp(value_key_at(map, map->index[slot] - 1)->text, key) != 0)
        slot = (slot + 1) & mask;
    return &map->index[slot];
}

size_t value_find(const Value *map, const char *key) {
    if (!value_is(map, VALUE_MAP)) return SIZE_MAX;
    if (map->index) return (size_t)*find_slot(map, key) - 1;
    for (size_t i = 0; i < map->length; i++)
        if (*value_key_at(map, i)->text == *key && !strcmp(value_key_at(map, i)->text, key)) return i;
    return SIZE_MAX;
}

void value_push(Value *list, const Value *item) {
    list->items = arena_grow(list->arena, list->items, list->length, sizeof(Value *));
    list->items[list->length++] = item;
}

void value_push_text(Value *list, const char *text) { value_push(list, value_text(list->arena, text)); }

static void add_member(Value *map, const Value *key, const Value *value) {
    map->items = arena_grow(map->arena, map->items, map->length, 2 * sizeof(Value *));
    size_t position = map->length++;
    map->items[2 * position] = key;
    map->items[2 * position + 1] = value;
    if (map->length < INDEXED_FROM) return;
    if (!(map->length & (map->length - 1))) {
        map->index = arena_allocate(map->arena, 4 * map->length * sizeof *map->index);
        position = 0;
    }
    for (; position < map->length; position++)
        *find_slot(map, value_key_at(map, position)->text) = (uint32_t)position + 1;
}

void value_set(Value *map, const Value *key, const Value *value) {
    size_t position = value_find(map, key->text);
    if (position == SIZE_MAX) {
        add_member(map, key, value);
        return;
    }
    map->items[2 * position] = key;
    map->items[2 * position + 1] = value;
}

void value_put(Value *map, const char *key, const Value *value) {
    value_set(map, value_text(map->arena, key), value ? value : value_new(map->arena, VALUE_NULL));
}

static Value *value_borrowed(Arena *arena, const char *text) {
    Value *value = value_new(arena, VALUE_TEXT);
    value->text = text;
    value->length = strlen(text);
    return value;
}

void value_add_field(Value *map, const char *literal, const Value *value) {
    add_member(map, value_borrowed(map->arena, literal), value);
}

void value_put_text(Value *map, const char *key, const char *text) {
    value_put(map, key, value_text(map->arena, text));
}

void value_put_number(Value *map, const char *key, double number) {
    value_put(map, key, isnan(number) ? NULL : value_number(map->arena, number));
}

static const Value NULL_VALUE = {.kind = VALUE_NULL};

void value_add_text_field(Value *map, const char *literal, const char *text) {
    value_add_field(map, literal, text ? value_borrowed(map->arena, text) : &NULL_VALUE);
}

void value_add_number_field(Value *map, const char *literal, double number) {
    value_add_field(map, literal, isnan(number) ? &NULL_VALUE : value_number(map->arena, number));
}

Value *value_overlay(Arena *arena, const Value *under, const Value *over) {
    Value *map = value_map(arena);
    for (size_t i = 0; i < value_count(under); i++) value_set(map, value_key_at(under, i), value_at(under, i));
    for (size_t i = 0; i < value_count(over); i++) value_set(map, value_key_at(over, i), value_at(over, i));
    return map;
}

Value *value_without(Arena *arena, const Value *map, const char *key) {
    Value *rest = value_map(arena);
    for (size_t i = 0; i < value_count(map); i++)
        if (strcmp(value_key_at(map, i)->text, key) != 0) value_set(rest, value_key_at(map, i), value_at(map, i));
    return rest;
}

static const char *usual_spelling(Arena *arena, const Value *scalar) {
    if (scalar->kind == VALUE_NUMBER) return arena_text(arena, number_format(scalar->number).text);
    return scalar->kind != VALUE_FLAG ? "" : scalar->number ? "true" : "false";
}

const Value *value_spelt(Arena *arena, const Value *value) {
    if (!value) return NULL;
    if (value->kind == VALUE_SERIES) return value_series_copy(arena, value->series, value->length);
    if (value_is_scalar(value)) {
        bool is_usual =
            !value->text || (value->kind != VALUE_TEXT && !strcmp(value->text, usual_spelling(arena, value)));
        if (!is_usual) return value_bytes(arena, value->text, value->length);
        Value *copy = value_number(arena, value->number);
        copy->kind = value->kind;
        return copy;
    }
    Value *copy = value_new(arena, value->kind);
    for (size_t i = 0; i < value->length; i++) {
        const Value *item = value_spelt(arena, value_at(value, i));
        if (value->kind == VALUE_MAP) value_put(copy, value_key_at(value, i)->text, item);
        else value_push(copy, item);
    }
    return copy;
}

const Value *value_get(const Value *map, const char *key) { return value_at(map, value_find(map, key)); }

const char *value_get_text(const Value *map, const char *key) {
    const Value *value = value_get(map, key);
    return value && value->kind != VALUE_NULL ? value->text : NULL;
}

double value_get_number(const Value *map, const char *key, double otherwise) {
    const Value *value = value_get(map, key);
    return value_is(value, VALUE_NUMBER) ? value->number : otherwise;
}

bool value_get_flag(const Value *map, const char *key, bool otherwise) {
    const Value *value = value_get(map, key);
    return value_is(value, VALUE_FLAG) ? value->number != 0 : otherwise;
}

const char *value_to_text(Arena *arena, const Value *value) {
    if (value_is_scalar(value)) return value->text ? value->text : usual_spelling(arena, value);
    Buffer joined = {0};
    for (size_t i = 0; i < value_count(value); i++)
        buffer_format(&joined, "%s%s", i ? " " : "", value_to_text(arena, value_at(value, i)));
    return buffer_finish(&joined, arena);
}

Value *value_to_texts(Arena *arena, const Value *container) {
    Value *texts = value_new(arena, value_is(container, VALUE_MAP) ? VALUE_MAP : VALUE_LIST);
    for (size_t i = 0; i < value_count(container); i++) {
        const char *text = value_to_text(arena, value_at(container, i));
        if (texts->kind == VALUE_MAP) value_put_text(texts, value_key_at(container, i)->text, text);
        else value_push_text(texts, text);
    }
    return texts;
}

const char **value_to_words(Arena *arena, const Value *list) {
    const char **words = arena_allocate(arena, (value_count(list) + 1) * sizeof *words);
    for (size_t i = 0; i < value_count(list); i++) words[i] = value_to_text(arena, value_at(list, i));
    return words;
}

Value *value_from_words(Arena *arena, const char *const *words) {
    Value *list = value_list(arena);
    for (size_t i = 0; words[i]; i++) value_push_text(list, words[i]);
    return list;
}
