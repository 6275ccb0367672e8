/* A result's cases, and a case's trials, as lists that Lua reads on demand. Only the tree last asked for is in memory.
 */
#include "analysis/result_json.h"
#include "script/binding.h"

#define CASES_TYPE "tare.Cases"
#define TRIALS_TYPE "tare.Trials"

typedef struct {
    int64_t tree_row;
    size_t member;
} CasePlace;

typedef struct {
    Store *store;
    const Result *result;
    ReadDepth depth;
    const TreeListing *trees;
    size_t tree_count;
    CasePlace *places;
    size_t count;
    CaseTree tree;
    Arena *scratch; /* for one value on its way to Lua */
} CasesView;

/* Its user value is the view of the cases. */
typedef struct {
    size_t position, count;
} TrialsView;

/* The case is good until another is read. */
static const Case *read_case(lua_State *L, CasesView *view, size_t position) {
    CasePlace place = view->places[position];
    if (!view->tree.count || view->tree.cases->row != place.tree_row) {
        arena_reset(view->tree.arena);
        CaseTree tree = view->tree = (CaseTree){.arena = view->tree.arena};
        Error error;
        if (!result_read_case_tree(view->store, view->result, place.tree_row, view->depth, &tree, &error))
            raise_failure(L, &error);
        view->tree = tree;
    }
    arena_reset(view->scratch);
    return &view->tree.cases[place.member];
}

/* The position that the key at index 2 names in a list of `count`, from 0. False if it names none. */
static bool read_position(lua_State *L, size_t count, size_t *position) {
    lua_Integer key = lua_type(L, 2) == LUA_TNUMBER ? lua_tointeger(L, 2) : 0;
    *position = (size_t)key - 1;
    return key >= 1 && (size_t)key <= count;
}

static int next_item(lua_State *L) {
    lua_Integer key = luaL_checkinteger(L, 2) + 1;
    lua_pushinteger(L, key);
    return lua_geti(L, 1, key) == LUA_TNIL ? 1 : 2;
}

static int items(lua_State *L) {
    lua_pushcfunction(L, next_item);
    lua_pushvalue(L, 1);
    lua_pushinteger(L, 0);
    return 3;
}

static int trial_count(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)((TrialsView *)luaL_checkudata(L, 1, TRIALS_TYPE))->count);
    return 1;
}

static int trial_at(lua_State *L) {
    const TrialsView *trials = luaL_checkudata(L, 1, TRIALS_TYPE);
    size_t position;
    if (!read_position(L, trials->count, &position)) return 0;
    lua_getiuservalue(L, 1, 1);
    CasesView *view = check_object(L, -1, CASES_TYPE);
    const Case *owner = read_case(L, view, trials->position);
    push_value(L, trial_to_value(view->scratch, &owner->trials[position], &owner->metrics));
    return 1;
}

static void push_trials(lua_State *L, int cases, TrialsView trials) {
    static const luaL_Reg methods[] = {{"__len", trial_count}, {"__index", trial_at}, {"__pairs", items}, {0}};
    *(TrialsView *)lua_newuserdatauv(L, sizeof trials, 1) = trials;
    if (luaL_newmetatable(L, TRIALS_TYPE)) luaL_setfuncs(L, methods, 0);
    lua_setmetatable(L, -2);
    lua_pushvalue(L, cases);
    lua_setiuservalue(L, -2, 1);
}

static int case_count(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)((CasesView *)check_object(L, 1, CASES_TYPE))->count);
    return 1;
}

static int case_at(lua_State *L) {
    CasesView *view = check_object(L, 1, CASES_TYPE);
    if (lua_type(L, 2) == LUA_TSTRING) return luaL_getmetafield(L, 1, lua_tostring(L, 2)) != LUA_TNIL;
    size_t position;
    if (!read_position(L, view->count, &position)) return 0;
    const Case *found = read_case(L, view, position);
    push_value(L, case_outline_to_value(view->scratch, found));
    push_trials(L, 1, (TrialsView){position, found->trial_count});
    lua_setfield(L, -2, "trials");
    return 1;
}

/* Calls the function at index 2. An error of its own stays on the stack, since it must not jump over the writer. */
static bool give_piece(void *state, const Buffer *piece) {
    lua_State *L = state;
    lua_pushvalue(L, 2);
    lua_pushlstring(L, piece->data, piece->length);
    return lua_pcall(L, 1, 0, 0) == LUA_OK;
}

/* cases:write_json(add) */
static int write_json(lua_State *L) {
    const CasesView *view = check_object(L, 1, CASES_TYPE);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_settop(L, 2);
    Error error;
    if (result_write_cases(view->store, view->result, view->depth, view->trees, view->tree_count, give_piece, L,
                           &error))
        return 0;
    return lua_gettop(L) > 2 ? lua_error(L) : raise_failure(L, &error);
}

bool push_cases_view(lua_State *L, Store *store, const Result *result, ReadDepth depth, CaseTreeVisitor *visit,
                     void *context, Error *error) {
    static const luaL_Reg methods[] = {
        {"__len", case_count}, {"__index", case_at}, {"__pairs", items}, {"write_json", write_json}, {0}};
    void *object;
    Arena *arena = push_object(L, CASES_TYPE, methods, sizeof(CasesView), &object);
    CasesView *view = object;
    *view = (CasesView){store, result, depth, .tree.arena = arena_within(arena), .scratch = arena_within(arena)};
    store_freeze_view(store, arena);
    TreeListing *trees = NULL;
    size_t tree_count = 0;
    bool ok = store_list_case_trees(store, &result->run, arena, &trees, &tree_count, error);
    view->trees = trees;
    view->tree_count = tree_count;
    for (size_t i = 0; ok && i < tree_count; i++) {
        for (size_t member = 0; member <= trees[i].child_count; member++)
            *ARENA_APPEND(arena, view->places, view->count) = (CasePlace){trees[i].row, member};
        if (!trees[i].has_profile_or_search) continue;
        CaseTree tree = {.arena = view->scratch};
        ok = result_read_case_tree(store, result, trees[i].row, READ_TRIALS, &tree, error) &&
             visit(context, &tree, error);
        arena_reset(view->scratch);
    }
    if (!ok) close_object(L, -1);
    return ok;
}

bool is_list_view(lua_State *L, int index) {
    return luaL_testudata(L, index, CASES_TYPE) || luaL_testudata(L, index, TRIALS_TYPE);
}
