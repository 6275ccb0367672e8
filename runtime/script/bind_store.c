#include "analysis/causes.h"
#include "analysis/searches.h"
#include "script/binding.h"

enum { RESULT_SCHEMA = 1 };

static void append(lua_State *L, int list, const Value *item) {
    lua_Integer position = (lua_Integer)lua_rawlen(L, list) + 1;
    push_value(L, item);
    lua_rawseti(L, list, position);
}

typedef struct {
    lua_State *L;
    int profiles, cases; /* where those lists are on the stack */
    Searches searches;
} CasePusher;

static bool push_profile_and_search(void *context, CaseTree *tree, Error *error) {
    (void)error;
    const CasePusher *pusher = context;
    searches_take(pusher->searches, tree);
    if (tree->cases->profile) append(pusher->L, pusher->profiles, case_profile_to_value(tree->arena, tree->cases));
    return true;
}

/* It goes a tree at a time, so that only Lua ever holds all the cases. */
static bool push_cases(void *context, CaseTree *tree, Error *error) {
    const CasePusher *pusher = context;
    for (size_t i = 0; i < tree->count; i++)
        append(pusher->L, pusher->cases, case_to_value(tree->arena, &tree->cases[i]));
    return push_profile_and_search(context, tree, error);
}

bool push_result(lua_State *L, Store *store, const Result *result, ReadDepth depth, CaseLoading loading, Error *error) {
    Arena *arena = push_arena(L);
    Value *comparisons = value_list(arena);
    for (size_t i = 0; i < result->findings.count; i++)
        value_push(comparisons, comparison_to_value(arena, &result->findings.comparisons[i]));
    Value *map = value_map(arena);
    value_put_number(map, "schema", RESULT_SCHEMA);
    Value *run = run_to_value(arena, &result->run);
    value_put(run, "gate", gate_to_value(arena, &result->gate, &result->findings));
    value_put(map, "run", run);
    value_put(map, "cases", value_list(arena));
    value_put(map, "comparisons", comparisons);
    value_put(map, "profiles", value_list(arena));
    value_put(map, "searches", value_list(arena));
    push_value(L, map);

    lua_getfield(L, -1, "profiles");
    CasePusher pusher = {L, lua_gettop(L), lua_gettop(L) + 1, searches_new(arena)};
    bool ok;
    if (loading == CASES_ON_DEMAND) {
        ok = push_cases_view(L, store, result, depth, push_profile_and_search, &pusher, error);
    } else {
        lua_newtable(L);
        ok = result_each_case_tree(store, result, depth, push_cases, &pusher, error);
    }
    lua_setfield(L, -3, "cases");
    lua_pop(L, 1);
    push_value(L, pusher.searches.list);
    lua_setfield(L, -2, "searches");
    return ok;
}

Store *open_store_in(Arena *arena, const char *workspace, Error *error) {
    Store *store = store_open(workspace, false, error);
    store_close_with(arena, store);
    return store;
}

static const char *check_workspace(lua_State *L, int index) {
    return lua_isnoneornil(L, index) ? script_of(L)->workspace : check_text(L, index);
}

static int result(lua_State *L) {
    const char *reference = lua_isnoneornil(L, 1) ? "latest" : check_text(L, 1);
    const char *workspace = check_workspace(L, 2);
    bool has_own_workspace = !lua_isnoneornil(L, 2);
    Arena *arena = push_arena(L);
    Error error;
    Run run;
    Result built;
    Store *store = script_of(L)->reported_store;
    bool is_in_reported = false;
    if (store && !has_own_workspace) store_has_run(store, reference, &is_in_reported, &error);
    if (!is_in_reported) store = open_store_in(arena, workspace, &error);
    if (!store || !store_find_run(store, reference, NULL, arena, &run, &error) ||
        !result_build(store, &run, &(ResultOptions){.purpose = RESULT_OF_REPORT}, arena, &built, &error) ||
        !push_result(L, store, &built, READ_SERIES, CASES_IN_TABLES, &error))
        return push_failure(L, &error);
    return 1;
}

static int runs(lua_State *L) {
    lua_Integer limit = luaL_optinteger(L, 1, -1);
    const char *workspace = check_workspace(L, 2);
    Arena *arena = push_arena(L);
    Error error;
    Store *store = open_store_in(arena, workspace, &error);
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
