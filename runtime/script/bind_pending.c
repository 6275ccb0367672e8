#include "script/binding.h"
#include "store/pending.h"

#define PENDING_TYPE "tare.Pending"

static Store *check_store(lua_State *L) { return *(Store **)check_object(L, 1, PENDING_TYPE); }

/* All of the entries, or none. */
static int add(lua_State *L) {
    Store *store = check_store(L);
    const char *kind = check_text(L, 2), *run_id = check_text(L, 3);
    lua_settop(L, 5);
    Arena *arena = push_arena(L);
    const Value *about = check_value(L, 4, arena, SIZE_MAX), *payloads = check_value(L, 5, arena, SIZE_MAX);
    for (size_t i = 0; i < value_count(payloads); i++)
        luaL_argcheck(L, value_is(value_at(payloads, i), VALUE_TEXT), 5, "a list of strings expected");
    Value *rows = value_list(arena);
    Error error;
    bool ok = store_begin(store, &error);
    for (size_t i = 0; ok && i < value_count(payloads); i++) {
        int64_t row;
        ok = store_add_pending(store, kind, run_id, about, value_at(payloads, i), &row, &error);
        value_push(rows, value_number(arena, (double)row));
    }
    if (!store_end(store, ok, &error)) return raise_failure(L, &error);
    push_value(L, rows);
    return 1;
}

static int list(lua_State *L) {
    Store *store = check_store(L);
    Value *entries = value_list(push_arena(L));
    Error error;
    if (!store_list_pending(store, entries, &error)) return raise_failure(L, &error);
    push_value(L, entries);
    return 1;
}

static int take(lua_State *L) {
    Store *store = check_store(L);
    lua_Integer row = luaL_checkinteger(L, 2);
    const Value *payload;
    Error error;
    if (!store_take_pending(store, row, push_arena(L), &payload, &error)) return raise_failure(L, &error);
    if (payload) push_value(L, payload);
    return payload != NULL;
}

static int remove_entry(lua_State *L) {
    Error error;
    if (!store_remove_pending(check_store(L), luaL_checkinteger(L, 2), &error)) return raise_failure(L, &error);
    return 0;
}

static int open_list(lua_State *L) {
    static const luaL_Reg methods[] = {{"add", add}, {"list", list}, {"take", take}, {"remove", remove_entry}, {0}};
    const char *workspace = script_of(L)->workspace;
    void *slot;
    Arena *arena = push_object(L, PENDING_TYPE, methods, sizeof(Store *), &slot);
    Error error;
    Store *store = *(Store **)slot = store_open_for_upkeep(workspace, true, &error);
    store_close_with(arena, store);
    return store ? 1 : raise_failure(L, &error);
}

int open_pending(lua_State *L) {
    static const luaL_Reg functions[] = {{"open", open_list}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
