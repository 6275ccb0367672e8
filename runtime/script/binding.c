#include "script/binding.h"

#include <string.h>

#include "base/number.h"

typedef struct {
    Arena *arena;
    void *object;
} Owner;

Script *script_of(lua_State *L) { return *(Script **)lua_getextraspace(L); }

void close_object(lua_State *L, int index) {
    Owner *owner = lua_touserdata(L, index);
    arena_free(owner->arena);
    *owner = (Owner){0};
}

static int owner_close(lua_State *L) {
    Owner *owner = lua_touserdata(L, 1);
    if (!owner || luaL_getmetafield(L, 1, "__gc") == LUA_TNIL || lua_tocfunction(L, -1) != owner_close)
        return luaL_typeerror(L, 1, "object");
    close_object(L, 1);
    return 0;
}

/* Any Lua call may jump out, so the owner exists before the thing that it owns. */
Arena *push_object(lua_State *L, const char *type, const luaL_Reg *methods, size_t bytes, void **object) {
    static const luaL_Reg closers[] = {{"__gc", owner_close}, {"__close", owner_close}, {"close", owner_close}, {0}};
    Owner *owner = lua_newuserdatauv(L, sizeof *owner, 1);
    *owner = (Owner){0};
    if (luaL_newmetatable(L, type)) {
        luaL_setfuncs(L, closers, 0);
        lua_pushvalue(L, -1);
        lua_setfield(L, -2, "__index");
        if (methods) luaL_setfuncs(L, methods, 0);
    }
    lua_setmetatable(L, -2);
    owner->arena = arena_new();
    if (object) *object = owner->object = arena_allocate(owner->arena, bytes);
    return owner->arena;
}

Arena *push_arena(lua_State *L) {
    Arena *arena = push_object(L, "tare.Arena", NULL, 0, NULL);
    lua_toclose(L, -1);
    return arena;
}

void *check_object(lua_State *L, int index, const char *type) {
    const Owner *owner = luaL_checkudata(L, index, type);
    luaL_argcheck(L, owner->object, index, "it is closed");
    return owner->object;
}

const char *check_text(lua_State *L, int index) {
    size_t length;
    const char *text = luaL_checklstring(L, index, &length);
    luaL_argcheck(L, strlen(text) == length, index, "it holds a NUL");
    return text;
}

void push_number(lua_State *L, double number) {
    if (number_is_integer(number)) lua_pushinteger(L, (lua_Integer)number);
    else lua_pushnumber(L, number);
}

int push_failure(lua_State *L, const Error *error) {
    luaL_pushfail(L);
    lua_pushfstring(L, "%s%s%s", error->place, *error->place ? ": " : "", error->message);
    return 2;
}

int raise_refusal(lua_State *L, const Error *error) {
    lua_getglobal(L, "require");
    lua_pushliteral(L, "tare.options");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "refuse");
    lua_pushstring(L, error->message);
    lua_call(L, 1, 0);
    return 0;
}

static int message_of(lua_State *L) {
    lua_getfield(L, 1, "message");
    return 1;
}

int raise_failure(lua_State *L, const Error *error) {
    lua_newtable(L);
    lua_pushstring(L, error->message);
    lua_setfield(L, -2, "message");
    lua_pushstring(L, *error->hint ? error->hint : NULL);
    lua_setfield(L, -2, "hint");
    lua_newtable(L);
    lua_pushcfunction(L, message_of);
    lua_setfield(L, -2, "__tostring");
    lua_setmetatable(L, -2);
    return lua_error(L);
}

static void release_buffer(void *buffer) { buffer_free(buffer); }

Buffer *buffer_in(Arena *arena) {
    Buffer *buffer = arena_allocate(arena, sizeof *buffer);
    arena_defer(arena, release_buffer, buffer);
    return buffer;
}
