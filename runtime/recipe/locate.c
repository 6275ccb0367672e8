/* A Lua table remembers neither where nor in what order its keys were written. Most are written as `key =` or
   `["key"] =`, so each is given the first such place after its parent's. A computed key keeps its parent's place. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "recipe/recipe.h"

typedef struct {
    Arena *arena;
    Value *places; /* for each name, the list of where it is assigned */
    Budget *budget;
    Error *error;
} Locator;

typedef struct {
    Value *key;
    const Value *value;
    size_t position;
} Member;

static bool is_name_byte(char byte) { return isalnum((unsigned char)byte) || byte == '_'; }

static void note_place(Locator *locator, const char *name, size_t length, Value place) {
    Value *key = value_bytes(locator->arena, name, length);
    value_copy_place(key, &place);
    Value *list = (Value *)value_get(locator->places, key->text);
    if (!list) value_set(locator->places, key, list = value_list(locator->arena));
    value_push(list, key);
}

static void find_places(Locator *locator, const Source *source) {
    Value place = {.source = source, .line = 1, .column = 1};
    for (const char *at = source->text; *at;) {
        bool is_quoted = at[0] == '[' && (at[1] == '"' || at[1] == '\'');
        const char *name = is_quoted ? at + 2 : at, *end = name;
        while (is_quoted ? *end && *end != at[1] && *end != '\n' : is_name_byte(*end)) end++;
        const char *after = end > name ? end + strspn(end, is_quoted ? "\"'] \t" : " \t") : "";
        if (after[0] == '=' && after[1] != '=') note_place(locator, name, (size_t)(end - name), place);
        if (at[0] == '-' && at[1] == '-') end = at + strcspn(at, "\n");
        do {
            place.line += *at == '\n';
            place.column = *at == '\n' ? 1 : place.column + ((*at & 0xC0) != 0x80);
        } while (++at < end);
    }
}

static int by_place(const Value *left, const Value *right) {
    if (left->line != right->line) return left->line < right->line ? -1 : 1;
    return (left->column > right->column) - (left->column < right->column);
}

static int by_key_place(const void *left, const void *right) {
    const Member *first = left, *second = right;
    int order = by_place(first->key, second->key);
    return order ? order : first->position < second->position ? -1 : 1;
}

static const Value *first_place_after(const Locator *locator, const char *name, const Value *parent) {
    const Value *places = value_get(locator->places, name);
    size_t low = 0, high = value_count(places);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (by_place(value_at(places, middle), parent) <= 0) low = middle + 1;
        else high = middle;
    }
    return !places ? parent : value_at(places, low < places->length ? low : 0);
}

static const Value *locate(Locator *locator, const Value *value, const Value *place, int depth) {
    Arena *arena = locator->arena;
    bool is_scalar = value_is_scalar(value);
    if (!budget_spend(locator->budget, 1, is_scalar ? value->length : 0, place, locator->error)) return NULL;
    if ((!is_scalar && depth >= RECIPE_MAX_DEPTH) ||
        (is_scalar && value->text && strlen(value->text) != value->length)) {
        fail_at(locator->error, place,
                is_scalar ? "a recipe cannot hold a NUL character" : "nested past the limit of 64 levels");
        return NULL;
    }
    Value *copy = value_new(arena, value->kind);
    if (is_scalar) *copy = *value;
    value_copy_place(copy, place);
    size_t count = value_count(value);
    Member *members = arena_allocate(arena, count * sizeof *members);
    for (size_t i = 0; i < count; i++) {
        members[i] = (Member){copy, value_at(value, i), i};
        if (value->kind != VALUE_MAP) continue;
        members[i].key = value_text(arena, value_key_at(value, i)->text);
        value_copy_place(members[i].key, first_place_after(locator, members[i].key->text, place));
    }
    qsort(members, count, sizeof *members, by_key_place);
    for (size_t i = 0; i < count; i++) {
        const Value *child = locate(locator, members[i].value, members[i].key, depth + 1);
        if (!child) return NULL;
        if (value->kind == VALUE_MAP) value_set(copy, members[i].key, child);
        else value_push(copy, child);
    }
    return copy;
}

const Value *lua_recipe_locate(Arena *arena, const Value *tree, const Source *source, Budget *budget, Error *error) {
    Locator locator = {arena, value_map(arena), budget, error};
    find_places(&locator, source);
    return locate(&locator, tree, &(Value){.source = source}, 0);
}
