/* Plain data: what a recipe, a JSON text or a Lua table holds. A value lives in its arena. Containers keep
   pointers and may share children. Every reading function accepts NULL, and any kind, as "absent". */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

typedef enum { VALUE_NULL, VALUE_FLAG, VALUE_NUMBER, VALUE_TEXT, VALUE_LIST, VALUE_MAP, VALUE_SERIES } ValueKind;

typedef struct Source Source; /* the file that a value was read from: recipe/source.h */
typedef struct Value Value;

struct Value {
    ValueKind kind;
    uint32_t line, column; /* from 1; 0 if unknown */
    bool is_unordered;     /* of a key: it is from a Lua table, so its position in its map means nothing */
    const Source *source;
    const char *text; /* any scalar as it was spelt; NULL for one that was never text */
    size_t length;    /* bytes of `text`, or items, members or numbers held */
    union {
        double number; /* 0 or 1 for a flag */
        const double *series;
        struct {
            Arena *arena;
            const Value **items; /* a map's keys and values take turns */
            uint32_t *index;     /* large maps only */
        };
    };
};

Value *value_new(Arena *arena, ValueKind kind);
Value *value_list(Arena *arena);
Value *value_map(Arena *arena); /* keeps the order of insertion; look-ups take constant time */
Value *value_flag(Arena *arena, bool flag);
Value *value_number(Arena *arena, double number);
Value *value_text(Arena *arena, const char *text); /* copies; NULL gives a null */
Value *value_bytes(Arena *arena, const char *bytes, size_t length);
Value *value_series(Arena *arena, const double *numbers, size_t count); /* borrows */
Value *value_series_copy(Arena *arena, const double *numbers, size_t count);
/* A null, flag or number if YAML 1.2 would read the word as one, else text. The spelling is kept. */
Value *value_word(Arena *arena, const char *bytes, size_t length);

void value_push(Value *list, const Value *item);
void value_push_text(Value *list, const char *text);
void value_set(Value *map, const Value *key, const Value *value); /* replaces a member of that name */
void value_put(Value *map, const char *key, const Value *value);  /* NULL puts a null */
/* For maps that are made by the thousand: the key is borrowed, and the map must not have it yet. */
void value_add_field(Value *map, const char *literal, const Value *value);
void value_add_text_field(Value *map, const char *literal, const char *text); /* borrows the text too */
void value_add_number_field(Value *map, const char *literal, double number);
void value_put_text(Value *map, const char *key, const char *text);
void value_put_number(Value *map, const char *key, double number); /* NaN puts a null */
/* A new map with the members of both; those of `over` win. */
Value *value_overlay(Arena *arena, const Value *under, const Value *over);
Value *value_without(Arena *arena, const Value *map, const char *key); /* a new map */
/* A deep copy, of series too, in which a scalar is text wherever its type would lose the spelling, as in 3.10. */
const Value *value_spelt(Arena *arena, const Value *value);

bool value_is(const Value *value, ValueKind kind);
bool value_is_scalar(const Value *value);
size_t value_count(const Value *container);
const Value *value_at(const Value *container, size_t position); /* NULL past the end */
const Value *value_key_at(const Value *map, size_t position);
size_t value_find(const Value *map, const char *key); /* the position, or SIZE_MAX */
const Value *value_get(const Value *map, const char *key);
const char *value_get_text(const Value *map, const char *key); /* NULL for a null */
double value_get_number(const Value *map, const char *key, double otherwise);
bool value_get_flag(const Value *map, const char *key, bool otherwise);
/* A scalar as text, or a list's items joined by spaces. */
const char *value_to_text(Arena *arena, const Value *value);
/* A new list, or a new map, in which each member is text. Anything but a map gives a list. */
Value *value_to_texts(Arena *arena, const Value *container);
/* The items of a list as texts, followed by NULL. */
const char **value_to_words(Arena *arena, const Value *list);
Value *value_from_words(Arena *arena, const char *const *words); /* the other way round */
