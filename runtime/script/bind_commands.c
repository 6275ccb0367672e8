/* tare.internal.commands: the commands that the `tare` module gives to scripts. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "commands/commands.h"
#include "script/binding.h"

static const Subcommand *check_command(lua_State *L, int index) {
    static const Subcommand *const commands[] = {&RUN_COMMAND, &IMPORT_COMMAND, &REPORT_COMMAND, &COMPARE_COMMAND};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(commands[i]->name, check_text(L, index))) return commands[i];
    luaL_argerror(L, index, "there is no such command");
    return NULL;
}

/* True is a flag without a value, and a list repeats the flag, unless the flag itself takes a list. */
static bool add_option(Invocation *invocation, const Subcommand *command, const char *name, const Value *value) {
    if (value->kind == VALUE_FLAG && !value->number) return true;
    const Flag *flag = invocation_find_flag(invocation, command, arena_format(invocation->arena, "--%s", name));
    if (!flag) return false;
    if (value->kind == VALUE_FLAG) return invocation_add_flag(invocation, flag, NULL);
    if (value->kind != VALUE_LIST || flag->takes == TAKES_WORDS) return invocation_add_flag(invocation, flag, value);
    for (size_t i = 0; i < value->length; i++)
        if (!invocation_add_flag(invocation, flag, value_at(value, i))) return false;
    return true;
}

static int invoke(lua_State *L, const Subcommand *command, const Value *options, Invocation *invocation) {
    for (size_t i = 0; i < value_count(options); i++)
        if (!add_option(invocation, command, value_key_at(options, i)->text, value_at(options, i)))
            return invocation_fail(invocation);
    if (flag_is_given(invocation, "help")) {
        fail_input(&invocation->error, "`help` is no option for a script; `tare %s --help` prints it", command->name);
        return invocation_fail(invocation);
    }
    fflush(stdout);
    return script_run_command(command, invocation, script_of(L)->run_command);
}

/* call(name, words, options, recipe, wants_result) -> exit_code, result */
static int call(lua_State *L) {
    if (!script_of(L)->run_command) return luaL_error(L, "tare cannot be run from within a run");
    lua_settop(L, 5);
    const Subcommand *command = check_command(L, 1);
    Arena *arena = push_arena(L);
    Invocation invocation = invocation_new(arena);
    invocation.words = value_to_texts(arena, copy_value(L, 2, arena, SIZE_MAX));
    const Value *options = copy_value(L, 3, arena, RECIPE_MAX_NODES);
    if (!lua_isnil(L, 4)) invocation.recipe = copy_value(L, 4, arena, RECIPE_MAX_NODES);

    int exit_code = invoke(L, command, options, &invocation);
    Error error;
    Store *store = NULL;
    if (invocation.result && lua_toboolean(L, 5))
        store = invocation.result_store ? invocation.result_store : open_store_in(arena, invocation.workspace, &error);
    if (!store || !push_result(L, store, invocation.result, READ_SERIES, CASES_IN_TABLES, &error)) lua_pushnil(L);
    lua_pushinteger(L, exit_code);
    lua_pushvalue(L, -2);
    return 2;
}

int open_commands(lua_State *L) {
    static const luaL_Reg functions[] = {{"call", call}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
