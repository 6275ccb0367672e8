#include <math.h>

#include "analysis/analysis.h"
#include "script/binding.h"

/* The finite numbers of a list; a null, a NaN or an infinity is left out. */
static double *check_numbers(lua_State *L, int index, Arena *arena, size_t *count) {
    if (!to_series(L, index)) luaL_checktype(L, index, LUA_TTABLE);
    size_t length = (size_t)luaL_len(L, index);
    double *numbers = arena_allocate(arena, length * sizeof *numbers);
    *count = 0;
    for (size_t i = 1; i <= length; i++, lua_pop(L, 1)) {
        int type = lua_geti(L, index, (lua_Integer)i);
        if (type != LUA_TNUMBER && type != LUA_TLIGHTUSERDATA && type != LUA_TNIL)
            luaL_error(L, "item %d is a %s, not a number", (int)i, lua_typename(L, type));
        if (type == LUA_TNUMBER && isfinite(lua_tonumber(L, -1))) numbers[(*count)++] = lua_tonumber(L, -1);
    }
    return numbers;
}

static int summary(lua_State *L) {
    lua_settop(L, 1);
    Arena *arena = push_arena(L);
    size_t count;
    const double *numbers = check_numbers(L, 1, arena, &count);
    Summary figures = stats_summary(numbers, count);
    Value *map = summary_to_value(arena, &figures);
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

int open_stats(lua_State *L) {
    static const luaL_Reg functions[] = {{"summary", summary}, {"reduce", reduce}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
