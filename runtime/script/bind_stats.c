#include <math.h>

#include "model/summary.h"
#include "script/binding.h"
#include "stats/changepoints.h"

/* The items of a list, with NaN for a null. */
static double *check_items(lua_State *L, int index, Arena *arena, size_t *count) {
    if (!to_series(L, index)) luaL_checktype(L, index, LUA_TTABLE);
    *count = (size_t)luaL_len(L, index);
    double *items = arena_allocate(arena, *count * sizeof *items);
    for (size_t i = 1; i <= *count; i++, lua_pop(L, 1)) {
        int type = lua_geti(L, index, (lua_Integer)i);
        if (type != LUA_TNUMBER && type != LUA_TLIGHTUSERDATA && type != LUA_TNIL)
            luaL_error(L, "item %d is a %s, not a number", (int)i, lua_typename(L, type));
        items[i - 1] = type == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
    }
    return items;
}

/* The finite numbers of a list; a null, a NaN or an infinity is left out. */
static double *check_numbers(lua_State *L, int index, Arena *arena, size_t *count) {
    size_t length;
    double *numbers = check_items(L, index, arena, &length);
    *count = 0;
    for (size_t i = 0; i < length; i++)
        if (isfinite(numbers[i])) numbers[(*count)++] = numbers[i];
    return numbers;
}

static int summary(lua_State *L) {
    lua_settop(L, 1);
    Arena *arena = push_arena(L);
    size_t count;
    const double *numbers = check_numbers(L, 1, arena, &count);
    Summary figures = stats_summary(numbers, count);
    Value *map = value_map(arena);
    summary_add_to(map, &figures);
    value_put(map, "values", value_series(arena, numbers, count));
    push_value(L, map);
    return 1;
}

static int reduce(lua_State *L) {
    Reduction reduction;
    luaL_argcheck(L, reduction_parse(check_text(L, 2), &reduction), 2, "not a way to reduce");
    size_t count;
    const double *numbers = check_numbers(L, 1, push_arena(L), &count);
    double figure = stats_reduce(numbers, count, reduction);
    if (isnan(figure)) luaL_pushfail(L);
    else push_number(L, figure);
    return 1;
}

static int changepoints(lua_State *L) {
    lua_settop(L, 1);
    Arena *arena = push_arena(L);
    size_t count, found;
    const double *items = check_items(L, 1, arena, &count);
    const ChangePoint *changes = stats_changepoints(arena, items, count, &found);
    lua_createtable(L, (int)found, 0);
    for (size_t i = 0; i < found; i++) {
        lua_pushinteger(L, (lua_Integer)changes[i].index + 1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

int open_stats(lua_State *L) {
    static const luaL_Reg functions[] = {{"summary", summary}, {"reduce", reduce}, {"changepoints", changepoints}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
