/* Lets Ctrl-C end a user's Lua function that would otherwise run for ever. */
#include <math.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "script/binding.h"

/* A function that is merely at work when the interrupt comes has this long to finish. */
#define GRACE_SECONDS 1.0

static _Atomic double deadline = INFINITY;

/* It raises at every instruction, so a loop around `pcall` ends too. */
static void raise_when_late(lua_State *L, lua_Debug *unused) {
    (void)unused;
    if (clock_seconds() > deadline) luaL_error(L, "interrupted");
}

/* A hook slows Lua down, so it is set only now. Lua allows that from a signal's handler. */
static void stop(void *state) {
    deadline = clock_seconds() + GRACE_SECONDS;
    lua_sethook(state, raise_when_late, LUA_MASKCOUNT, 1);
}

/* xpcall(action, handler) -> ok, problem */
static int interruptible_call(lua_State *L) {
    lua_settop(L, 2);
    lua_pushvalue(L, 1);
    Diversion diversion = {stop, L};
    const Diversion *before = interrupt_divert(&diversion);
    bool ok = lua_pcall(L, 0, 1, 2) == LUA_OK;
    interrupt_divert(before);
    deadline = INFINITY;
    if (lua_gethook(L) == raise_when_late) lua_sethook(L, NULL, 0, 0);
    lua_pushboolean(L, ok);
    lua_insert(L, -2);
    return 2;
}

/* The signal's handler cannot know which coroutine is running, so each has a hook of its own from the start. */
static int watch_coroutine(lua_State *L) {
    enum { INSTRUCTIONS_PER_LOOK = 1000 };
    lua_sethook(L, raise_when_late, LUA_MASKCOUNT, INSTRUCTIONS_PER_LOOK);
    return 0;
}

int open_interrupt(lua_State *L) {
    static const luaL_Reg functions[] = {{"xpcall", interruptible_call}, {"watch_coroutine", watch_coroutine}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
