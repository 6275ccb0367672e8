#include "base/json.h"
#include "script/binding.h"

static int decode(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    Error error;
    const Value *value = json_parse(push_arena(L), text, length, &error);
    if (!value) return push_failure(L, &error);
    if (value->kind == VALUE_NULL) lua_pushlightuserdata(L, NULL);
    else push_value(L, value);
    return 1;
}

static int encode(lua_State *L) {
    int indent = (int)luaL_optinteger(L, 2, 0);
    luaL_argcheck(L, indent >= 0 && indent <= 16, 2, "an indent is from 0 to 16");
    lua_settop(L, 1);
    Arena *arena = push_arena(L);
    Buffer *text = buffer_in(arena);
    json_write(text, check_value(L, 1, arena, SIZE_MAX), indent);
    lua_pushlstring(L, text->data, text->length);
    return 1;
}

static int object(lua_State *L) {
    lua_settop(L, 2);
    if (lua_isnil(L, 1)) {
        lua_newtable(L);
        lua_replace(L, 1);
    }
    luaL_checktype(L, 1, LUA_TTABLE);
    Arena *arena = push_arena(L);
    const Value *keys = check_value(L, 2, arena, SIZE_MAX);
    Value *shape = value_map(arena);
    for (size_t i = 0; i < value_count(keys); i++) {
        const char *key = value_to_text(arena, value_at(keys, i));
        value_put(shape, key, lua_getfield(L, 1, key) == LUA_TNIL ? NULL : keys);
        lua_pop(L, 1);
    }
    set_key_order(L, 1, shape);
    lua_pushvalue(L, 1);
    return 1;
}

static int keys_of(lua_State *L) {
    Arena *arena = push_arena(L);
    const Value *map = check_value(L, 1, arena, SIZE_MAX);
    Value *keys = value_list(arena);
    for (size_t i = 0; value_is(map, VALUE_MAP) && i < map->length; i++) value_push(keys, value_key_at(map, i));
    push_value(L, keys);
    return 1;
}

int open_json(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"decode", decode}, {"encode", encode}, {"object", object}, {"keys", keys_of}, {0}};
    luaL_newlib(L, functions);
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    return 1;
}
