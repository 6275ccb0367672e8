#include "analysis/compare.h"
#include "script/binding.h"

enum { RESULT_SCHEMA = 1 };

typedef struct {
    lua_State *L;
    const Run *run;
    lua_Integer count;
    Comparer *comparer;
    Value *comparisons;
} Pusher;

/* A family at a time, so that only Lua ever holds the whole result. */
static bool push_family(void *context, Family *family, Error *error) {
    (void)error;
    Pusher *pusher = context;
    family_analyse(pusher->run, family);
    if (!pusher->run->hides_pairs) comparer_add(pusher->comparer, family, pusher->comparisons);
    for (size_t i = 0; i < family->count; i++) {
        push_value(pusher->L, case_to_value(family->arena, &family->cases[i]));
        lua_rawseti(pusher->L, -2, ++pusher->count);
    }
    return true;
}

bool push_result(lua_State *L, Store *store, const Run *run, ReadDepth depth, Error *error) {
    Arena *arena = push_arena(L);
    Value *result = value_map(arena);
    value_put_number(result, "schema", RESULT_SCHEMA);
    value_put(result, "run", run_to_value(arena, run));
    value_put(result, "cases", value_list(arena));
    push_value(L, result);
    lua_getfield(L, -1, "cases");
    Pusher pusher = {L, run, 0, &(Comparer){0}, value_list(arena)};
    bool ok = store_each_family(store, run, 0, depth, push_family, &pusher, error);
    comparer_free(pusher.comparer);
    for (size_t i = 0; i < value_count(run->comparisons); i++)
        value_push(pusher.comparisons, value_at(run->comparisons, i));
    lua_pop(L, 1);
    push_value(L, pusher.comparisons);
    lua_setfield(L, -2, "comparisons");
    return ok;
}

static void close_store(void *store) { store_close(store); }

/* The arena closes it. */
static Store *open_for_reading(lua_State *L, Arena **arena, Error *error) {
    const char *workspace = lua_isnoneornil(L, 2) ? script_of(L)->workspace : check_text(L, 2);
    *arena = push_arena(L);
    Store *store = store_open(workspace, false, error);
    arena_defer(*arena, close_store, store);
    return store;
}

static int result(lua_State *L) {
    const char *reference = lua_isnoneornil(L, 1) ? "latest" : check_text(L, 1);
    Arena *arena;
    Error error;
    Run run;
    Store *store = open_for_reading(L, &arena, &error);
    return store && store_find_run(store, reference, NULL, arena, &run, &error) &&
                   push_result(L, store, &run, READ_SERIES, &error)
               ? 1
               : push_failure(L, &error);
}

static int runs(lua_State *L) {
    lua_Integer limit = luaL_optinteger(L, 1, -1);
    Arena *arena;
    Error error;
    Store *store = open_for_reading(L, &arena, &error);
    Value *list = value_list(arena);
    if (!store || !store_list_runs(store, limit, list, &error)) return push_failure(L, &error);
    push_value(L, list);
    return 1;
}

int open_store(lua_State *L) {
    static const luaL_Reg functions[] = {{"result", result}, {"runs", runs}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
