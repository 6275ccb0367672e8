#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/message.h"
#include "base/secrets.h"
#include "base/text.h"
#include "host/facts.h"
#include "plan/placeholder.h"
#include "process/helper.h"
#include "process/marks.h"
#include "script/binding.h"

static int seconds(lua_State *L) {
    lua_pushnumber(L, clock_seconds());
    return 1;
}

static int mark(lua_State *L) {
    (void)L;
    mark_method();
    return 0;
}

static int counters(lua_State *L) {
    Arena *arena = push_arena(L);
    Command nothing = {.arguments = (const char *[]){"true", NULL}, .flags = RUN_WITH_COUNTERS};
    Captured done = helper_run(nothing, NULL, arena);
    push_value(L, outcome_counters(arena, &done.outcome));
    return 1;
}

static int machine(lua_State *L) {
    Value *facts = value_map(push_arena(L));
    facts_add_machine(facts);
    push_value(L, facts);
    return 1;
}

static int push_placeholder(lua_State *L, const char *name) {
    push_value(L, scope_find(&(Scope){.arena = push_arena(L)}, name));
    return 1;
}

static int program(lua_State *L) { return push_placeholder(L, "tare.program"); }
static int placeholder(lua_State *L) { return push_placeholder(L, check_text(L, 1)); }

static int terminal(lua_State *L) {
    int columns = terminal_columns(STDOUT_FILENO);
    if (columns) lua_pushinteger(L, columns);
    else lua_pushnil(L);
    lua_pushboolean(L, terminal_wants_colour(STDOUT_FILENO));
    return 2;
}

static int say(lua_State *L) {
    message("%s", luaL_checkstring(L, 1));
    return 0;
}

static int write_output(lua_State *L) {
    size_t length;
    const char *bytes = luaL_checklstring(L, 1, &length);
    Error error;
    fflush(stdout);
    if (isatty(STDOUT_FILENO)) message_progress("");
    if (!write_stream(STDOUT_FILENO, bytes, length, &error)) return push_failure(L, &error);
    lua_pushboolean(L, true);
    return 1;
}

static int keep_secret(lua_State *L) {
    secret_add(check_text(L, 1));
    return 0;
}

static int set_variable(lua_State *L) {
    luaL_argcheck(L, script_of(L)->run_command, 1, "it cannot be set from within a run"); /* other threads read them */
    setenv(check_text(L, 1), check_text(L, 2), 1);
    return 0;
}

static int blank_secrets(lua_State *L) {
    size_t length;
    const char *bytes = luaL_checklstring(L, 1, &length);
    Buffer text = {0};
    buffer_add(&text, bytes, length);
    secrets_blank(&text);
    lua_pushlstring(L, text.data, text.length);
    buffer_free(&text);
    return 1;
}

static int embedded_names(lua_State *L) {
    const char *prefix = check_text(L, 1);
    Value *names = value_list(push_arena(L));
    for (const Embedded *file = EMBEDDED; file->name; file++)
        if (text_starts(file->name, prefix)) value_push_text(names, file->name + strlen(prefix));
    push_value(L, names);
    return 1;
}

static int embedded(lua_State *L) {
    const Embedded *file = embedded_find(check_text(L, 1));
    if (file) lua_pushlstring(L, file->start, (size_t)(file->end - file->start));
    else luaL_pushfail(L);
    return 1;
}

static int command(lua_State *L) {
    const Script *script = script_of(L);
    if (!script->run_command) return luaL_error(L, "tare cannot be run from within a run");
    lua_settop(L, 2);
    Arena *arena = push_arena(L);
    const Value *words = check_value(L, 1, arena, SIZE_MAX),
                *recipe = lua_isnil(L, 2) ? NULL : check_value(L, 2, arena, RECIPE_MAX_NODES);
    const char *run_id = NULL;
    fflush(stdout);
    lua_pushinteger(L, script->run_command(value_to_words(arena, words), recipe, arena, &run_id));
    lua_pushstring(L, run_id);
    return 2;
}

int open_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"clock", seconds},
        {"mark_method", mark},
        {"counters", counters},
        {"machine", machine},
        {"program", program},
        {"placeholder", placeholder},
        {"terminal", terminal},
        {"message", say},
        {"write", write_output},
        {"keep_secret", keep_secret},
        {"set_variable", set_variable},
        {"blank_secrets", blank_secrets},
        {"embedded", embedded},
        {"embedded_names", embedded_names},
        {"command", command},
        {0},
    };
    luaL_newlib(L, functions);
    lua_pushliteral(L, TARE_VERSION);
    lua_setfield(L, -2, "version");
    lua_pushstring(L, script_of(L)->workspace);
    lua_setfield(L, -2, "workspace");
    return 1;
}
