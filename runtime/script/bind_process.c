#include <math.h>

#include "base/interrupt.h"
#include "plan/words.h"
#include "process/helper.h"
#include "script/binding.h"

#define STARTED_TYPE "tare.Started"

static const char **check_words(lua_State *L, int index, Arena *arena) {
    luaL_checktype(L, index, LUA_TTABLE);
    const Value *words = check_value(L, index, arena, SIZE_MAX);
    luaL_argcheck(L, words->kind == VALUE_LIST && words->length, index, "a list of words expected");
    for (size_t i = 0; i < words->length; i++) {
        const Value *word = value_at(words, i);
        luaL_argcheck(L, value_is_scalar(word) && (!word->text || strlen(word->text) == word->length), index,
                      "a word is a table or holds a NUL");
    }
    return value_to_words(arena, words);
}

typedef struct {
    Helper helper;
    Command command;
} Started;

static void start_helper(lua_State *L, Started *started, Arena *arena) {
    const Value *options = check_value(L, 2, arena, SIZE_MAX), *input = value_get(options, "input");
    started->command = (Command){
        .arguments = check_words(L, 1, arena),
        .environment = environment_words(arena, value_get(options, "env")),
        .directory = value_get_text(options, "cwd"),
        .timeout = fmax(value_get_number(options, "timeout", 0), 0),
    };
    helper_start(&started->helper, started->command, value_is(input, VALUE_TEXT) ? input : NULL);
}

static int push_ending(lua_State *L, Started *started, Arena *arena) {
    Captured captured = helper_finish(&started->helper, arena);
    const Outcome *outcome = &captured.outcome;
    bool ok = outcome_is_success(outcome);
    Value *result = value_map(arena);
    value_put(result, "ok", value_flag(arena, ok));
    value_put_number(result, "exit_code",
                     outcome->ending == ENDED_BY_ITSELF && !outcome->signal ? (double)outcome->exit_code : NAN);
    value_put_text(result, "signal", signal_name(outcome->signal, arena));
    value_put(result, "timed_out", value_flag(arena, outcome->ending == ENDED_BY_TIMEOUT));
    value_put_text(result, "message", ok ? NULL : outcome_describe(outcome, &started->command, arena));
    value_put_number(result, "wall_time", outcome->wall_time);
    value_put(result, "stdout", captured.output);
    value_put(result, "stderr", captured.errors);
    push_value(L, result);
    return 1;
}

static int run(lua_State *L) {
    lua_settop(L, 2);
    Arena *arena = push_arena(L);
    Started started = {0};
    start_helper(L, &started, arena);
    return push_ending(L, &started, arena);
}

static int has_ended(lua_State *L) {
    Probe *probe = ((Started *)check_object(L, 1, STARTED_TYPE))->helper.probe;
    lua_pushboolean(L, !probe || probe_has_ended(probe, luaL_optnumber(L, 2, 0.001)));
    return 1;
}

static int printed(lua_State *L) {
    const Started *started = check_object(L, 1, STARTED_TYPE);
    push_value(L, helper_printed(&started->helper.output, push_arena(L)));
    return 1;
}

static int stop(lua_State *L) {
    Started *started = check_object(L, 1, STARTED_TYPE);
    if (started->helper.probe && !probe_has_ended(started->helper.probe, 0.001)) probe_cancel(started->helper.probe);
    return push_ending(L, started, push_arena(L));
}

static void close_helper(void *helper) { helper_close(helper); }

static int start(lua_State *L) {
    static const luaL_Reg methods[] = {{"has_ended", has_ended}, {"printed", printed}, {"stop", stop}, {0}};
    lua_settop(L, 2);
    void *started;
    Arena *arena = push_object(L, STARTED_TYPE, methods, sizeof(Started), &started);
    arena_defer(arena, close_helper, started);
    start_helper(L, started, arena);
    return 1;
}

static int quote(lua_State *L) {
    lua_settop(L, 1);
    Arena *arena = push_arena(L);
    lua_pushstring(L, words_join(arena, check_words(L, 1, arena)));
    return 1;
}

static int split(lua_State *L) {
    const char *text = check_text(L, 1);
    Arena *arena = push_arena(L);
    const Value *words = words_split_plainly(arena, text);
    Error error;
    if (!words) {
        fail_input(&error, "a quote is not closed in: %s", text);
        return push_failure(L, &error);
    }
    push_value(L, words);
    return 1;
}

static int sleep_for(lua_State *L) {
    lua_pushboolean(L, interrupt_sleep(luaL_checknumber(L, 1)));
    return 1;
}

static int probe_path(lua_State *L) {
    Error error;
    const char *path = probe_program(&error);
    if (!path) return push_failure(L, &error);
    lua_pushstring(L, path);
    return 1;
}

int open_process(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"run", run}, {"start", start}, {"quote", quote}, {"split", split}, {"sleep", sleep_for}, {"probe", probe_path},
        {0}};
    luaL_newlib(L, functions);
    return 1;
}
