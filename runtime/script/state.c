#include <lualib.h>
#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "script/binding.h"

static const luaL_Reg NATIVES[] = {
    {"tare.fs", open_fs},
    {"tare.json", open_json},
    {"tare.process", open_process},
    {"tare.profiles", open_profiles},
    {"tare.regex", open_regex},
    {"tare.stats", open_stats},
    {"tare.store", open_store},
    {"tare.system", open_system},
    {"tare.text", open_text},
    {"tare.units", open_units},
    {"tare.yaml", open_yaml},
    {"tare.csv", open_csv},
    {"tare.http", open_http},
    {"tare.scan", open_scan},
    {"tare.nvml", open_nvml},
    {"tare.internal.commands", open_commands},
    {"tare.internal.interrupt", open_interrupt},
    {"tare.internal.pending", open_pending},
    {0},
};

/* As luaL_loadbuffer, but it takes no bytecode. */
static int load_source(lua_State *L, const char *text, size_t length, const char *path) {
    size_t first_line = *text == '#' ? strcspn(text, "\n") : 0;
    int status = luaL_loadbufferx(L, text + first_line, length - first_line, lua_pushfstring(L, "@%s", path), "t");
    lua_remove(L, -2);
    return status;
}

static int search_embedded(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const Embedded *module = text_starts(name, "tare") ? embedded_find(name) : NULL;
    if (!module) return 0;
    if (luaL_loadbufferx(L, module->start, (size_t)(module->end - module->start), lua_pushfstring(L, "=%s", name),
                         "t") != LUA_OK)
        lua_error(L);
    return 1;
}

static int prepare(lua_State *L) {
    luaL_openlibs(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, NATIVES, 0);
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    lua_pushcfunction(L, search_embedded);
    lua_rawseti(L, -2, 2); /* in place of the searcher of files, which takes bytecode; the module below adds its own */
    lua_getglobal(L, "require");
    lua_pushliteral(L, "tare.internal.modules");
    lua_call(L, 1, 0);
    return 0;
}

Script *script_open(const char *workspace, CommandRunner *run_command) {
    Script *script = allocate(sizeof *script);
    *script = (Script){luaL_newstate(), workspace, run_command};
    Error error = {.exit_code = EXIT_SYSTEM, .message = "out of memory"};
    if (script->state) {
        *(Script **)lua_getextraspace(script->state) = script;
        lua_pushcfunction(script->state, prepare);
    }
    if (!script->state || !protected_call(script->state, 0, NULL, &error)) exit(error_print(&error));
    lua_settop(script->state, 0);
    return script;
}

void script_close(Script *script) {
    if (script) lua_close(script->state);
    free(script);
}

void script_set_directory(Script *script, const char *directory) {
    Arena *arena = arena_new();
    Error error;
    if (!script_call(script, "tare.internal.modules", "set_directory",
                     (const Value *[]){value_text(arena, directory), NULL}, NULL, arena, &error))
        error_print(&error);
    arena_free(arena);
}

/* An error raised inside tare's own modules, or without a place, gets the nearest line of the user's code. */
static int locate_error(lua_State *L) {
    if (lua_istable(L, 1) && lua_getfield(L, 1, "message") == LUA_TSTRING) {
        lua_settop(L, 1);
        return 1;
    }
    const char *text = luaL_tolstring(L, 1, NULL);
    lua_Debug frame;
    for (int level = 1; !strstr(text, ".lua:") && lua_getstack(L, level, &frame) && lua_getinfo(L, "Sl", &frame);
         level++) {
        if (frame.source[0] != '@') continue;
        lua_pushfstring(L, "%s:%d: %s", frame.short_src, frame.currentline, text);
        break;
    }
    return 1;
}

static const char *text_field(lua_State *L, int table, const char *name) {
    lua_pushstring(L, name);
    const char *text = lua_rawget(L, table) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
    lua_pop(L, 1); /* the table still holds it */
    return text;
}

/* tare's own modules raise {message, hint, key} for a mistake of the user's, which needs no place in Lua. */
static void read_error(lua_State *L, const Value *subject, Error *error) {
    int top = lua_gettop(L);
    if (!lua_istable(L, top)) {
        fail_system(error, "%s", lua_isstring(L, top) ? lua_tostring(L, top) : "an error in Lua");
        return;
    }
    const char *hint = text_field(L, top, "hint"), *key = text_field(L, top, "key");
    const char *cause = text_field(L, top, "message");
    size_t position = key ? value_find(subject, key) : SIZE_MAX;
    fail_system(error, "%s", cause ? cause : "an error in Lua");
    lua_pushliteral(L, "is_usage");
    if (lua_rawget(L, top) == LUA_TBOOLEAN) error->exit_code = EXIT_INPUT;
    lua_pop(L, 1);
    if (position != SIZE_MAX) error_place(error, value_key_at(subject, position));
    if (hint) error_hint(error, "%s", hint);
}

static int add_traceback(lua_State *L) {
    if (lua_istable(L, 1) && lua_getfield(L, 1, "message") == LUA_TSTRING) return 1;
    luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
    return 1;
}

static bool call_with(lua_State *L, lua_CFunction handler, int argument_count, const Value *subject, Error *error) {
    int base = lua_gettop(L) - argument_count;
    lua_pushcfunction(L, handler);
    lua_insert(L, base);
    bool ok = lua_pcall(L, argument_count, 1, base) == LUA_OK;
    lua_remove(L, base);
    if (!ok) {
        read_error(L, subject, error);
        lua_pop(L, 1);
    }
    return ok;
}

bool protected_call(lua_State *L, int argument_count, const Value *subject, Error *error) {
    return call_with(L, locate_error, argument_count, subject, error);
}

typedef struct {
    const char *module, *function;
    const Value *const *arguments;
    Arena *arena;
    const Value *result;
} Call;

static int make_call(lua_State *L) {
    Call *call = lua_touserdata(L, 1);
    lua_getglobal(L, "require");
    lua_pushstring(L, call->module);
    lua_call(L, 1, 1);
    lua_getfield(L, -1, call->function);
    int count = 0;
    for (; call->arguments && call->arguments[count]; count++) push_value(L, call->arguments[count]);
    lua_call(L, count, 1);
    call->result = copy_value(L, -1, call->arena, RECIPE_MAX_NODES);
    return 0;
}

const Value *script_call(Script *script, const char *module, const char *function, const Value *const *arguments,
                         const Value *subject, Arena *arena, Error *error) {
    Call call = {module, function, arguments, arena, NULL};
    lua_pushcfunction(script->state, make_call);
    lua_pushlightuserdata(script->state, &call);
    if (protected_call(script->state, 1, subject, error)) lua_pop(script->state, 1);
    return call.result;
}

int script_run(Script *script, const char *path, const char *code, const char *const *arguments) {
    lua_State *L = script->state;
    Buffer text = {0};
    Error error;
    if (code) buffer_add_text(&text, code);
    bool ok = code || file_read(path, RECIPE_MAX_BYTES, &text, &error);
    text_decode_marked(&text);
    ok =
        ok && (load_source(L, text.data, text.length, path) == LUA_OK || fail_input(&error, "%s", lua_tostring(L, -1)));
    buffer_free(&text);
    if (!ok) return error_print(&error);

    int count = 0;
    lua_newtable(L);
    for (const char *word = path; word; word = arguments[count++]) {
        lua_pushstring(L, word);
        lua_rawseti(L, -2, count);
    }
    lua_setglobal(L, "arg");
    if (!lua_checkstack(L, count + 2)) return EXIT_INPUT;
    for (count = 0; arguments[count]; count++) lua_pushstring(L, arguments[count]);
    if (call_with(L, add_traceback, count, NULL, &error)) return 0;
    error_print(&error);
    return EXIT_TRIAL_FAILED;
}
