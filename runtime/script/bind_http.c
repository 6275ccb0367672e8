#include "fetch/downloads.h"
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

static int download(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    Arena *arena = push_arena(L);
    const Value *requests = check_value(L, 1, arena, SIZE_MAX);
    size_t count = value_count(requests);
    Download *downloads = arena_allocate(arena, (count + 1) * sizeof *downloads);
    for (size_t i = 0; i < count; i++) {
        const char *url = value_get_text(value_at(requests, i), "url");
        downloads[i].request = value_at(requests, i);
        downloads[i].path = value_get_text(value_at(requests, i), "path");
        luaL_argcheck(L, url && downloads[i].path, 1, "each request needs `url` and `path`");
        downloads[i].name = url_redacted(arena, url);
    }
    downloads_run(arena, downloads, count, SIZE_MAX, NULL);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, downloads[i].error ? downloads[i].error->message : NULL);
        lua_seti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int redacted(lua_State *L) {
    const char *url = check_text(L, 1);
    lua_pushstring(L, url_redacted(push_arena(L), url));
    return 1;
}

int open_http(lua_State *L) {
    static const luaL_Reg functions[] = {{"request", request}, {"download", download}, {"redacted", redacted}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
