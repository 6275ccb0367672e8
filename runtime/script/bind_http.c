#include "fetch/http.h"
#include "script/binding.h"

static int request(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    Arena *arena = push_arena(L);
    Error error;
    const Value *response = http_request(arena, check_value(L, 1, arena, SIZE_MAX), &error);
    if (!response) return push_failure(L, &error);
    push_value(L, response);
    return 1;
}

static int redacted(lua_State *L) {
    const char *url = check_text(L, 1);
    lua_pushstring(L, url_redacted(push_arena(L), url));
    return 1;
}

int open_http(lua_State *L) {
    static const luaL_Reg functions[] = {{"request", request}, {"redacted", redacted}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
