#include "base/names.h"

static const Value NOTHING = {.kind = VALUE_NULL};

Names names_new(Arena *arena) { return (Names){value_map(arena)}; }
size_t names_count(Names names) { return value_count(names.map); }
Arena *names_arena(Names names) { return names.map->arena; }
const char *names_at(Names names, size_t position) { return value_key_at(names.map, position)->text; }
size_t names_find(Names names, const char *name) { return value_find(names.map, name); }

size_t names_add(Names names, const char *name) {
    size_t position = names_find(names, name);
    if (position != NOT_FOUND) return position;
    value_add_field(names.map, arena_text(names.map->arena, name), &NOTHING);
    return names_count(names) - 1;
}
