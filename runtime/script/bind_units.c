#include <math.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/units.h"
#include "script/binding.h"

static int push_if(lua_State *L, bool ok, double number) {
    if (ok) push_number(L, number);
    else luaL_pushfail(L);
    return 1;
}

static int format(lua_State *L) {
    double value = luaL_checknumber(L, 1);
    const char *unit = luaL_optstring(L, 2, NULL);
    lua_pushstring(L, units_format(push_arena(L), value, unit));
    return 1;
}

static int convert(lua_State *L) {
    double value = luaL_checknumber(L, 1);
    bool ok = units_convert(&value, luaL_optstring(L, 2, NULL), luaL_optstring(L, 3, NULL));
    return push_if(L, ok, value);
}

static int parse(lua_State *L) {
    double value = 0;
    const char *text = lua_type(L, 1) == LUA_TNUMBER ? NULL : check_text(L, 1);
    bool ok = !text || units_parse(text, luaL_optstring(L, 2, NULL), &value);
    return push_if(L, ok, text ? value : lua_tonumber(L, 1));
}

static int exact(lua_State *L) {
    if (lua_isinteger(L, 1)) luaL_tolstring(L, 1, NULL);
    else lua_pushstring(L, number_format(luaL_checknumber(L, 1)).text);
    return 1;
}

static int seconds_of(lua_State *L) {
    int64_t microseconds = clock_parse(luaL_optstring(L, 1, NULL));
    return push_if(L, microseconds != 0, floor((double)microseconds / 1e6));
}

static int of_name(lua_State *L) {
    lua_pushstring(L, units_of_name(check_text(L, 1)));
    return 1;
}

int open_units(lua_State *L) {
    static const luaL_Reg functions[] = {{"format", format},
                                         {"convert", convert},
                                         {"parse", parse},
                                         {"exact", exact},
                                         {"time", seconds_of},
                                         {"of_name", of_name},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}
