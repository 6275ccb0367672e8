/* What the bindings share. Their Lua side is declared, with its types, in lua/types. */
#pragma once
#include <lauxlib.h>
#include <lua.h>

#include "script/script.h"

struct Script {
    lua_State *state;
    const char *workspace;
    CommandRunner *run_command;
    Store *reported_store; /* while reporters run. It is not the workspace's where two files are compared. */
};

Script *script_of(lua_State *L);
/* Calls the function under `argument_count` arguments for one result. On failure the stack holds neither. */
bool protected_call(lua_State *L, int argument_count, const Value *subject, Error *error);

/* Pushes the owner of an arena that lasts until the running C function returns or raises. */
Arena *push_arena(lua_State *L);
/* The same for an arena that lasts as long as the pushed object, which has `methods`. */
Arena *push_object(lua_State *L, const char *type, const luaL_Reg *methods, size_t bytes, void **object);
void *check_object(lua_State *L, int index, const char *type); /* raises if it is closed */
void close_object(lua_State *L, int index);
const char *check_text(lua_State *L, int index);     /* raises on a NUL inside */
int push_failure(lua_State *L, const Error *error);  /* nil and the message */
int raise_refusal(lua_State *L, const Error *error); /* for a fault of the input's, which needs no place in Lua */
int raise_failure(lua_State *L, const Error *error); /* of the system: it keeps its hint, and gets no place in Lua */
Buffer *buffer_in(Arena *arena);                     /* freed with the arena */

Part check_part(lua_State *L, int index); /* a path, or {path, name, offset, is_raw}; borrowed from the argument */
Input *open_input(lua_State *L, Part part, Arena *arena); /* raises on failure; the arena closes it */
Numbers *push_series(lua_State *L);
const Numbers *to_series(lua_State *L, int index); /* NULL if it is none */

/* A map's null members are nil, and a list's are json.null. A map remembers its order, and its nulls. */
void push_value(lua_State *L, const Value *value);
void push_number(lua_State *L, double number); /* a whole one is an integer */
/* A series is borrowed from Lua. Raises on a function, on a table that holds itself, and on more than `max_nodes`
 * values. */
const Value *check_value(lua_State *L, int index, Arena *arena, size_t max_nodes);
/* The same with a copy of each series, for a value that outlives its place on the stack. */
const Value *copy_value(lua_State *L, int index, Arena *arena, size_t max_nodes);
void set_key_order(lua_State *L, int index, const Value *map);
typedef enum {
    CASES_IN_TABLES,
    CASES_ON_DEMAND, /* `cases` is a view, which must be closed before the store or the result goes */
} CaseLoading;

/* Pushes the result of a run, as docs/reference/results.md has it. */
bool push_result(lua_State *L, Store *store, const Result *result, ReadDepth depth, CaseLoading loading, Error *error);
/* Pushes the view. `visit` gets the trees that have a profile or belong to a search. */
bool push_cases_view(lua_State *L, Store *store, const Result *result, ReadDepth depth, CaseTreeVisitor *visit,
                     void *context, Error *error);
bool is_list_view(lua_State *L, int index);
Store *open_store_in(Arena *arena, const char *workspace, Error *error); /* for reading; the arena closes it */

int open_commands(lua_State *L);
int open_csv(lua_State *L);
int open_fs(lua_State *L);
int open_http(lua_State *L);
int open_json(lua_State *L);
int open_nvml(lua_State *L);
int open_interrupt(lua_State *L);
int open_pending(lua_State *L);
int open_process(lua_State *L);
int open_profiles(lua_State *L);
int open_regex(lua_State *L);
int open_scan(lua_State *L);
int open_stats(lua_State *L);
int open_store(lua_State *L);
int open_system(lua_State *L);
int open_text(lua_State *L);
int open_units(lua_State *L);
int open_yaml(lua_State *L);
