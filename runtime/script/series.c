/* A long list of numbers that stays in C. Lua reads it as it would a list. */
#include <math.h>

#include "script/binding.h"

#define SERIES_TYPE "tare.Series"

static int length(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)((Numbers *)check_object(L, 1, SERIES_TYPE))->count);
    return 1;
}

static int falls(lua_State *L) {
    const Numbers *numbers = check_object(L, 1, SERIES_TYPE);
    lua_Integer count = 0;
    for (size_t i = 1; i < numbers->count; i++) count += numbers->items[i] <= numbers->items[i - 1];
    lua_pushinteger(L, count);
    return 1;
}

static int known(lua_State *L) {
    const Numbers *numbers = check_object(L, 1, SERIES_TYPE);
    lua_Integer count = 0;
    for (size_t i = 0; i < numbers->count; i++) count += !isnan(numbers->items[i]);
    lua_pushinteger(L, count);
    return 1;
}

static int where_known(lua_State *L) {
    const Numbers *numbers = check_object(L, 1, SERIES_TYPE), *guide = check_object(L, 2, SERIES_TYPE);
    Numbers *kept = push_series(L);
    for (size_t i = 0; i < numbers->count && i < guide->count; i++)
        if (!isnan(guide->items[i])) numbers_add(kept, numbers->items[i]);
    return 1;
}

static int member(lua_State *L) {
    const Numbers *numbers = check_object(L, 1, SERIES_TYPE);
    lua_Integer position = lua_isinteger(L, 2) ? lua_tointeger(L, 2) : 0;
    if (position >= 1 && (size_t)position <= numbers->count) push_number(L, numbers->items[position - 1]);
    else if (lua_type(L, 2) != LUA_TSTRING || luaL_getmetafield(L, 1, lua_tostring(L, 2)) == LUA_TNIL) lua_pushnil(L);
    return 1;
}

static void release(void *numbers) { numbers_free(numbers); }

Numbers *push_series(lua_State *L) {
    static const luaL_Reg methods[] = {{"__len", length}, {"__index", member},          {"falls", falls},
                                       {"known", known},  {"where_known", where_known}, {0}};
    void *numbers;
    Arena *arena = push_object(L, SERIES_TYPE, methods, sizeof(Numbers), &numbers);
    arena_defer(arena, release, numbers);
    return numbers;
}

const Numbers *to_series(lua_State *L, int index) {
    return luaL_testudata(L, index, SERIES_TYPE) ? check_object(L, index, SERIES_TYPE) : NULL;
}
