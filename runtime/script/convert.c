/* Values to Lua and back. A Lua table has no order and no nulls, so a map's metatable keeps them: `__keys` lists the
   keys and `__nulls` marks those that were null. Maps of one shape share one metatable. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/number.h"
#include "script/binding.h"

#define SHAPES "tare.shapes"

typedef struct {
    lua_State *L;
    Arena *arena;
    size_t nodes_left;
    Value *(*take_series)(Arena *arena, const double *numbers, size_t count);
} Converter;

static const Value *convert(Converter *converter, int index, int depth);

static int by_key(const void *left, const void *right) {
    return strcmp((*(const Value **)left)->text, (*(const Value **)right)->text);
}

/* Pushes the keys of a table as a list: those of its shape first, in order, then the others by name.
   Keys that were null are among them. */
static void push_keys(lua_State *L, int table, Arena *arena) {
    lua_newtable(L);
    int keys = lua_gettop(L);
    lua_Integer count = 0;
    if (luaL_getmetafield(L, table, "__keys") == LUA_TNIL) lua_newtable(L);
    if (luaL_getmetafield(L, table, "__nulls") == LUA_TNIL) lua_newtable(L);
    for (lua_Integer i = 1; lua_rawgeti(L, keys + 1, i) == LUA_TSTRING; i++, lua_settop(L, keys + 2)) {
        const char *key = lua_tostring(L, -1);
        lua_getfield(L, keys + 2, key);
        if (!lua_toboolean(L, -1) && lua_getfield(L, table, key) == LUA_TNIL) continue;
        lua_pushvalue(L, keys + 3);
        lua_rawseti(L, keys, ++count);
    }
    lua_settop(L, keys + 2);

    const Value **others = NULL;
    size_t other_count = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_settop(L, keys + 3)) {
        lua_pushvalue(L, keys + 3);
        if (lua_rawget(L, keys + 2) != LUA_TNIL) continue;
        int type = lua_type(L, keys + 3);
        if (type != LUA_TSTRING && type != LUA_TNUMBER)
            luaL_error(L, "a %s cannot be a key here", lua_typename(L, type));
        Value *key = value_text(arena, luaL_tolstring(L, keys + 3, NULL));
        if (type == LUA_TNUMBER) key->kind = VALUE_NUMBER;
        key->number = lua_tonumber(L, keys + 3);
        *ARENA_APPEND(arena, others, other_count) = key;
    }
    if (other_count) qsort(others, other_count, sizeof(Value *), by_key);
    for (size_t i = 0; i < other_count; i++) {
        push_value(L, others[i]);
        lua_rawseti(L, keys, ++count);
    }
    lua_settop(L, keys);
}

static int next_in_order(lua_State *L) {
    for (lua_Integer i = lua_tointeger(L, lua_upvalueindex(2)) + 1; lua_rawgeti(L, lua_upvalueindex(1), i) != LUA_TNIL;
         i++) {
        lua_pushinteger(L, i);
        lua_replace(L, lua_upvalueindex(2));
        lua_pushvalue(L, -1);
        if (lua_gettable(L, 1) != LUA_TNIL) return 2;
        lua_pop(L, 2);
    }
    return 1;
}

static int ordered_pairs(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    push_keys(L, 1, push_arena(L));
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, next_in_order, 2);
    lua_pushvalue(L, 1);
    lua_pushnil(L);
    return 3;
}

static void push_new_shape(lua_State *L, const Value *map) {
    lua_createtable(L, 0, 3);
    lua_createtable(L, (int)map->length, 0);
    lua_createtable(L, 0, (int)map->length);
    for (size_t i = 0; i < map->length; i++) {
        lua_pushstring(L, value_key_at(map, i)->text);
        lua_rawseti(L, -3, (lua_Integer)i + 1);
        lua_pushboolean(L, value_at(map, i)->kind == VALUE_NULL);
        lua_setfield(L, -2, value_key_at(map, i)->text);
    }
    lua_setfield(L, -3, "__nulls");
    lua_setfield(L, -2, "__keys");
    lua_pushcfunction(L, ordered_pairs);
    lua_setfield(L, -2, "__pairs");
}

void set_key_order(lua_State *L, int index, const Value *map) {
    index = lua_absindex(L, index);
    if (!luaL_getsubtable(L, LUA_REGISTRYINDEX, SHAPES)) {
        lua_createtable(L, 0, 1);
        lua_pushliteral(L, "v");
        lua_setfield(L, -2, "__mode");
        lua_setmetatable(L, -2);
    }
    luaL_Buffer signature;
    luaL_buffinit(L, &signature);
    for (size_t i = 0; i < map->length; i++) {
        luaL_addchar(&signature, value_at(map, i)->kind == VALUE_NULL ? '-' : '+');
        luaL_addlstring(&signature, value_key_at(map, i)->text, value_key_at(map, i)->length + 1);
    }
    luaL_pushresult(&signature);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, -3) == LUA_TNIL) {
        lua_pop(L, 1);
        push_new_shape(L, map);
        lua_pushvalue(L, -2);
        lua_pushvalue(L, -2);
        lua_rawset(L, -5);
    }
    lua_setmetatable(L, index);
    lua_pop(L, 2);
}

void push_value(lua_State *L, const Value *value) {
    luaL_checkstack(L, 10, "a value is nested too deeply");
    switch (value ? value->kind : VALUE_NULL) {
    case VALUE_NULL: lua_pushnil(L); break;
    case VALUE_FLAG: lua_pushboolean(L, value->number != 0); break;
    case VALUE_NUMBER: push_number(L, value->number); break;
    case VALUE_TEXT: lua_pushlstring(L, value->text, value->length); break;
    case VALUE_SERIES:
    case VALUE_LIST:
        lua_createtable(L, (int)value->length, 0);
        for (size_t i = 0; i < value->length; i++) {
            if (value->kind == VALUE_SERIES) push_number(L, value->series[i]);
            else if (value_at(value, i)->kind == VALUE_NULL) lua_pushlightuserdata(L, NULL);
            else push_value(L, value_at(value, i));
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        break;
    case VALUE_MAP:
        lua_createtable(L, 0, (int)value->length);
        for (size_t i = 0; i < value->length; i++) {
            if (value_at(value, i)->kind == VALUE_NULL) continue;
            push_value(L, value_at(value, i));
            lua_setfield(L, -2, value_key_at(value, i)->text);
        }
        set_key_order(L, -1, value);
    }
}

static bool has_key_order(lua_State *L, int table) {
    if (luaL_getmetafield(L, table, "__keys") == LUA_TNIL) return false;
    lua_pop(L, 1);
    return true;
}

static bool is_list(lua_State *L, int table) {
    if (has_key_order(L, table)) return false;
    lua_Integer count = 0, largest = 0;
    for (lua_pushnil(L); lua_next(L, table); count++) {
        lua_pop(L, 1);
        if (!lua_isinteger(L, -1) || lua_tointeger(L, -1) < 1) {
            lua_pop(L, 1);
            return false;
        }
        if (lua_tointeger(L, -1) > largest) largest = lua_tointeger(L, -1);
    }
    return largest == count;
}

/* The usual map, which has only names for keys and no order of its own. False, with nothing added, for any other. */
static bool convert_record(Converter *converter, int table, Value *map, int depth) {
    enum { MOST_FIELDS = 16 };
    lua_State *L = converter->L;
    const Value *keys[MOST_FIELDS];
    size_t count = 0;
    if (lua_getmetatable(L, table)) return false;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        if (count == MOST_FIELDS || lua_type(L, -2) != LUA_TSTRING) return false;
        Value *key = value_text(converter->arena, lua_tostring(L, -2));
        key->is_unordered = true;
        size_t place = count++;
        for (; place && by_key(&keys[place - 1], &key) > 0; place--) keys[place] = keys[place - 1];
        keys[place] = key;
    }
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_getfield(L, table, keys[i]->text);
        value_set(map, keys[i], convert(converter, lua_gettop(L), depth + 1));
    }
    return true;
}

static const Value *convert_table(Converter *converter, int table, int depth) {
    lua_State *L = converter->L;
    if (depth >= JSON_MAX_DEPTH)
        luaL_error(L, "a table holds itself, or is nested past the limit of %d levels", JSON_MAX_DEPTH);
    luaL_checkstack(L, 12, "a table is nested too deeply");
    int top = lua_gettop(L);
    Value *container = value_new(converter->arena, is_list(L, table) ? VALUE_LIST : VALUE_MAP);
    bool is_done = container->kind == VALUE_MAP && convert_record(converter, table, container, depth);
    lua_settop(L, top);
    if (is_done) return container;
    if (container->kind == VALUE_MAP) push_keys(L, table, converter->arena);
    else lua_pushvalue(L, table);
    for (lua_Integer i = 1; lua_rawgeti(L, top + 1, i) != LUA_TNIL; i++, lua_settop(L, top + 1)) {
        if (container->kind == VALUE_LIST) {
            value_push(container, convert(converter, top + 2, depth + 1));
            continue;
        }
        lua_pushvalue(L, top + 2);
        lua_rawget(L, table);
        Value *key = value_text(converter->arena, lua_tostring(L, top + 2));
        key->is_unordered = !has_key_order(L, table);
        value_set(container, key, convert(converter, top + 3, depth + 1));
    }
    lua_settop(L, top);
    return container;
}

static const Value *convert_view(Converter *converter, int view, int depth) {
    lua_State *L = converter->L;
    luaL_checkstack(L, 12, "a table is nested too deeply");
    Value *list = value_list(converter->arena);
    for (lua_Integer i = 1; lua_geti(L, view, i) != LUA_TNIL; i++, lua_pop(L, 1))
        value_push(list, convert(converter, lua_gettop(L), depth + 1));
    lua_pop(L, 1);
    return list;
}

static const Value *convert(Converter *converter, int index, int depth) {
    lua_State *L = converter->L;
    Arena *arena = converter->arena;
    if (!converter->nodes_left--) luaL_error(L, "the table is past the limit of 1,000,000 nodes");
    size_t length;
    switch (lua_type(L, index)) {
    case LUA_TBOOLEAN: return value_flag(arena, lua_toboolean(L, index));
    case LUA_TTABLE: return convert_table(converter, index, depth);
    case LUA_TSTRING: {
        const char *bytes = lua_tolstring(L, index, &length);
        return value_bytes(arena, bytes, length);
    }
    case LUA_TNUMBER: {
        lua_Integer whole = lua_isinteger(L, index) ? lua_tointeger(L, index) : 0,
                    largest = (lua_Integer)LARGEST_EXACT_INTEGER;
        if (whole > largest || whole < -largest)
            return value_text(arena, arena_format(arena, "%lld", whole)); /* keeps its digits */
        return value_number(arena, lua_tonumber(L, index));
    }
    default:
        if (is_list_view(L, index)) return convert_view(converter, index, depth);
        if (to_series(L, index))
            return converter->take_series(arena, to_series(L, index)->items, to_series(L, index)->count);
        if (!lua_isnoneornil(L, index) && !(lua_islightuserdata(L, index) && !lua_touserdata(L, index)))
            luaL_error(L, "a %s cannot stand here: only tables, strings, numbers and booleans can",
                       luaL_typename(L, index));
        return value_new(arena, VALUE_NULL);
    }
}

const Value *check_value(lua_State *L, int index, Arena *arena, size_t max_nodes) {
    return convert(&(Converter){L, arena, max_nodes, value_series}, lua_absindex(L, index), 0);
}

const Value *copy_value(lua_State *L, int index, Arena *arena, size_t max_nodes) {
    return convert(&(Converter){L, arena, max_nodes, value_series_copy}, lua_absindex(L, index), 0);
}
