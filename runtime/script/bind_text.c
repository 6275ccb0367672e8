#include <string.h>

#include "base/message.h"
#include "base/secrets.h"
#include "base/text.h"
#include "fetch/digest.h"
#include "plan/shell.h"
#include "script/binding.h"

static int width(lua_State *L) {
    size_t length, columns;
    const char *text = luaL_checklstring(L, 1, &length);
    text_fit(text, length, SIZE_MAX, &columns);
    lua_pushinteger(L, (lua_Integer)columns);
    return 1;
}

static int fit(lua_State *L) {
    size_t length, columns;
    const char *text = luaL_checklstring(L, 1, &length);
    lua_Integer wanted = luaL_checkinteger(L, 2);
    size_t bytes = text_fit(text, length, wanted > 0 ? (size_t)wanted : 0, &columns);
    lua_pushlstring(L, text, bytes);
    lua_pushlstring(L, text + bytes, length - bytes);
    return 2;
}

static int printable(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    size_t ordinary = 0;
    while (ordinary < length && text[ordinary] >= ' ' && text[ordinary] <= '~') ordinary++;
    lua_settop(L, 1);
    if (ordinary == length && !secrets_are_known()) return 1;
    Buffer plain = {0}, out = {0};
    buffer_add(&plain, text, length);
    secrets_blank(&plain); /* once it is escaped or cut, a secret can no longer be found */
    text_add_printable(&out, plain.data, text_strip_escapes(plain.data, plain.length), false);
    buffer_free(&plain);
    lua_pushlstring(L, out.data, out.length);
    buffer_free(&out);
    return 1;
}

static int suggest(lua_State *L) {
    Nearest nearest = {.wanted = check_text(L, 1)};
    lua_settop(L, 2);
    Arena *arena = push_arena(L);
    for (const char **name = value_to_words(arena, check_value(L, 2, arena, SIZE_MAX)); *name; name++)
        nearest_offer(&nearest, *name);
    Error error = {0};
    nearest_hint(&nearest, &error);
    lua_pushstring(L, *error.hint ? error.hint : NULL);
    return 1;
}

static int digest(lua_State *L) {
    const char *text = check_text(L, 1);
    lua_pushstring(L, digest_text(push_arena(L), "sha256", text));
    return 1;
}

/* The scope in which a text is expanded with the values of argument 2. Each `{{env.X}}` stands for itself in it: what
   Lua expands may be stored, and a variable may hold a secret. */
static Scope check_scope(lua_State *L, const char *text) {
    lua_settop(L, 2);
    Arena *arena = push_arena(L);
    Value *kept = value_map(arena);
    for (const char *at = strstr(text, "{{"); at; at = strstr(at + 1, "{{")) {
        const char *end, *name = placeholder_at(arena, at, &end);
        if (name && text_starts(name, "env.")) value_put(kept, name, value_bytes(arena, at, (size_t)(end - at)));
    }
    return (Scope){.arena = arena, .vars = check_value(L, 2, arena, SIZE_MAX), .facts = kept};
}

static int expand(lua_State *L) {
    const char *text = check_text(L, 1);
    Scope scope = check_scope(L, text);
    lua_pushstring(L, expand_text(&scope, value_text(scope.arena, text)));
    return 1;
}

static int expand_command(lua_State *L) {
    const char *text = check_text(L, 1);
    Scope scope = check_scope(L, text);
    lua_pushstring(L, command_text(&scope, value_text(scope.arena, text)));
    return 1;
}

int open_text(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"width", width},   {"fit", fit},       {"printable", printable},           {"suggest", suggest},
        {"digest", digest}, {"expand", expand}, {"expand_command", expand_command}, {0},
    };
    luaL_newlib(L, functions);
    return 1;
}
