#include "host/nvml.h"
#include "script/binding.h"

#define WATCH_TYPE "tare.GpuWatch"

static int cards(lua_State *L) {
    Error error;
    const Value *list = gpus_list(push_arena(L), &error);
    if (!list) return push_failure(L, &error);
    push_value(L, list);
    return 1;
}

static void abandon(void *thing) {
    GpuWatch **slot = thing;
    Arena *arena = arena_new();
    if (*slot) gpu_watch_finish(*slot, arena);
    arena_free(arena);
}

static int finish(lua_State *L) {
    GpuWatch **slot = check_object(L, 1, WATCH_TYPE);
    luaL_argcheck(L, *slot, 1, "it is finished already");
    const Value *seen = gpu_watch_finish(*slot, push_arena(L));
    *slot = NULL;
    push_value(L, seen);
    return 1;
}

static int watch(lua_State *L) {
    const Value *names = check_value(L, 1, push_arena(L), SIZE_MAX);
    void *slot;
    Arena *arena = push_object(L, WATCH_TYPE, (const luaL_Reg[]){{"finish", finish}, {0}}, sizeof(GpuWatch *), &slot);
    arena_defer(arena, abandon, slot);
    Error error;
    return (*(GpuWatch **)slot = gpu_watch_start(names, &error)) ? 1 : push_failure(L, &error);
}

int open_nvml(lua_State *L) {
    static const luaL_Reg functions[] = {{"cards", cards}, {"watch", watch}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
