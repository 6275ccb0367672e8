#include <string.h>

#include "scan/csv.h"
#include "script/binding.h"

#define CSV_TYPE "tare.CsvRows"

typedef struct {
    CsvReader reader;
    Arena *row_arena;
} Rows;

static int next_row(lua_State *L) {
    Rows *rows = check_object(L, lua_upvalueindex(1), CSV_TYPE);
    CsvReader *reader = &rows->reader;
    arena_reset(rows->row_arena);
    lua_Integer line = (lua_Integer)reader->line_number + 1;
    Value *cells = value_list(rows->row_arena);
    Error error;
    MatchResult result = csv_next(reader, cells, &error);
    if (result == MATCH_FAILED) raise_refusal(L, &error);
    if (result == MATCH_NONE) return 0;
    push_value(L, cells);
    lua_pushinteger(L, line);
    return 2;
}

static void free_text(void *reader) { buffer_free(&((CsvReader *)reader)->text); }

static int rows_of(lua_State *L, bool is_file) {
    Part part = is_file ? check_part(L, 1) : (Part){0};
    size_t length = 0;
    const char *text = is_file ? "" : luaL_checklstring(L, 1, &length), *separator = luaL_optstring(L, 2, ",");
    lua_Integer skipped = luaL_optinteger(L, 3, 0);
    luaL_argcheck(L, strlen(separator) == 1, 2, "one byte expected");
    void *object;
    Arena *arena = push_object(L, CSV_TYPE, NULL, sizeof(Rows), &object);
    Rows *rows = object;
    CsvReader *reader = &rows->reader;
    rows->row_arena = arena_within(arena);
    arena_defer(arena, free_text, reader);
    *reader = (CsvReader){.input = is_file ? open_input(L, part, arena) : NULL, .separator = *separator};
    buffer_add(&reader->text, text, length);
    Error error;
    while (skipped-- > 0)
        if (!csv_skip_line(reader, &error)) raise_refusal(L, &error);
    lua_pushvalue(L, -1);
    lua_pushcclosure(L, next_row, 1);
    lua_pushnil(L);
    lua_pushnil(L);
    lua_pushvalue(L, -4); /* for the loop to close */
    return 4;
}

static int file_rows(lua_State *L) { return rows_of(L, true); }
static int text_rows(lua_State *L) { return rows_of(L, false); }

int open_csv(lua_State *L) {
    static const luaL_Reg functions[] = {{"rows", file_rows}, {"rows_of", text_rows}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
