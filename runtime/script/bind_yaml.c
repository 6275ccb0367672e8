#include "recipe/yaml.h"
#include "script/binding.h"

static int decode(lua_State *L) {
    Source source;
    source.text = luaL_checklstring(L, 1, &source.length);
    source.path = luaL_optstring(L, 2, "YAML");
    Error error;
    const Value *value = yaml_read(push_arena(L), &source, &(Budget){0}, &error);
    if (!value) return push_failure(L, &error);
    if (value->kind == VALUE_NULL) lua_pushlightuserdata(L, NULL);
    else push_value(L, value);
    return 1;
}

static int encode(lua_State *L) {
    lua_settop(L, 1);
    Arena *arena = push_arena(L);
    Buffer *text = buffer_in(arena);
    Error error;
    if (!yaml_write(text, check_value(L, 1, arena, SIZE_MAX), &error)) return luaL_error(L, "%s", error.message);
    lua_pushlstring(L, text->data, text->length);
    return 1;
}

int open_yaml(lua_State *L) {
    static const luaL_Reg functions[] = {{"decode", decode}, {"encode", encode}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
