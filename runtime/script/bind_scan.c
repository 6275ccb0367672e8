#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "scan/figure.h"
#include "scan/scanner.h"
#include "script/binding.h"

Part check_part(lua_State *L, int index) {
    if (!lua_istable(L, index)) return (Part){.path = check_text(L, index), .name = lua_tostring(L, index)};
    int top = lua_gettop(L);
    for (const char *const *key = (const char *const[]){"path", "name", "offset", "is_raw", "sequel", NULL}; *key;
         key++)
        lua_getfield(L, index, *key);
    luaL_argcheck(L, lua_type(L, top + 1) == LUA_TSTRING, index, "a file needs a path");
    Part part = {lua_tostring(L, top + 1), lua_tostring(L, top + (lua_type(L, top + 2) == LUA_TSTRING ? 2 : 1)),
                 lua_tointeger(L, top + 3), lua_toboolean(L, top + 4),
                 lua_type(L, top + 5) == LUA_TSTRING ? lua_tostring(L, top + 5) : NULL};
    lua_settop(L, top);
    return part;
}

static void close_input(void *input) { input_close(input); }
static void close_scanner(void *scanner) { scanner_close(scanner); }

Input *open_input(lua_State *L, Part part, Arena *arena) {
    Error error;
    Input *input = input_open(part, &error);
    if (!input) raise_refusal(L, &error);
    arena_defer(arena, close_input, input);
    return input;
}

static int head(lua_State *L) {
    Part part = check_part(L, 1);
    size_t wanted = (size_t)luaL_checkinteger(L, 2);
    Arena *arena = push_arena(L);
    Input *input = open_input(L, part, arena);
    Buffer *text = buffer_in(arena);
    Error error;
    for (size_t had = SIZE_MAX; text->length < wanted && text->length != had;) {
        had = text->length;
        if (!input_read(input, text, &error)) raise_refusal(L, &error);
    }
    lua_pushlstring(L, text->data, text->length < wanted ? text->length : wanted);
    return 1;
}

static int read_text(lua_State *L) {
    Part part = check_part(L, 1);
    Arena *arena = push_arena(L);
    Buffer *text = buffer_in(arena);
    Error error;
    if (!input_read_all(open_input(L, part, arena), JSON_MAX_BYTES, text, &error)) raise_refusal(L, &error);
    lua_pushlstring(L, text->data, text->length);
    return 1;
}

static int number(lua_State *L) {
    Span text;
    text.start = luaL_checklstring(L, 1, &text.length);
    Figure figure = figure_read(text, *luaL_optstring(L, 2, ""));
    if (figure.kind != FIGURE_NUMBER) {
        luaL_pushfail(L);
        lua_pushstring(L, figure.kind == FIGURE_AMBIGUOUS ? "ambiguous" : "no number");
        return 2;
    }
    push_number(L, figure.value);
    lua_pushstring(L, *figure.unit ? figure.unit : NULL);
    if (figure.mark) lua_pushlstring(L, &figure.mark, 1);
    return figure.mark ? 3 : 2;
}

typedef struct {
    size_t rule;
    Capture capture;
    const char *unit;
    Numbers *numbers;
} ColumnReader;

/* Makes a series for each of `columns`, as the rule's field of that name. The rule is on top of the stack. */
static void add_columns(lua_State *L, size_t rule, const Regex *regex, Arena *arena, ColumnReader **columns,
                        size_t *count) {
    lua_getfield(L, -1, "columns");
    const Value *wanted = check_value(L, -1, arena, SIZE_MAX);
    lua_pop(L, 1);
    for (size_t i = 0; value_is(wanted, VALUE_MAP) && i < wanted->length; i++) {
        const char *name = value_key_at(wanted, i)->text, *unit = value_to_text(arena, value_at(wanted, i));
        Capture capture = {regex, regex_group(regex, name), regex_group(regex, arena_format(arena, "%s_unit", name))};
        if (!capture.group) luaL_error(L, "the regex has no group named \"%s\"", name);
        *ARENA_APPEND(arena, *columns, *count) = (ColumnReader){rule, capture, *unit ? unit : NULL, push_series(L)};
        lua_setfield(L, -2, name);
    }
}

static bool read_column(ColumnReader *column, const Hit *hit, Error *error) {
    Figure figure;
    figure.value = NAN;
    if (hit->groups[column->capture.group].start) {
        if (!figure_capture(column->capture, hit->groups, hit->line, column->unit, &figure, error)) return false;
        if (*figure.unit && !text_equal(figure.unit, column->unit) &&
            !units_convert(&figure.value, figure.unit, column->unit))
            return fail_input(error, "the unit \"%s\" cannot be converted", figure.unit);
    }
    numbers_add(column->numbers, figure.value);
    return true;
}

/* Calls the rule's function, if it has one, with the groups. True if that returns true, to stop. */
static bool call_handler(lua_State *L, const Regex *regex, const Hit *hit) {
    int top = lua_gettop(L), count = (int)regex_group_count(regex);
    lua_rawgeti(L, 2, (lua_Integer)hit->pattern + 1);
    lua_rawgeti(L, -1, 2);
    luaL_checkstack(L, count + 2, NULL);
    for (int i = count ? 1 : 0; i <= count; i++) {
        if (hit->groups[i].start) lua_pushlstring(L, hit->groups[i].start, hit->groups[i].length);
        else lua_pushboolean(L, false);
    }
    if (lua_pcall(L, count ? count : 1, 1, 0) != LUA_OK) {
        if (lua_istable(L, -1) && lua_getfield(L, -1, "message") == LUA_TSTRING) {
            lua_pushfstring(L, "line %I: %s", (lua_Integer)hit_line_number(hit), lua_tostring(L, -1));
            lua_setfield(L, top + 2, "message");
        }
        lua_settop(L, top + 2);
        lua_error(L);
    }
    bool stops = lua_isboolean(L, -1) && lua_toboolean(L, -1);
    lua_settop(L, top);
    return stops;
}

static int lines(lua_State *L) {
    Part part = check_part(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    Arena *arena = push_arena(L);
    size_t count = lua_rawlen(L, 2), column_count = 0;
    const Regex **patterns = arena_allocate(arena, count * sizeof(Regex *));
    bool *has_handler = arena_allocate(arena, count * sizeof *has_handler);
    ColumnReader *columns = NULL;
    Error error;
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TTABLE && lua_rawgeti(L, -1, 1) == LUA_TSTRING, 2,
                      "a rule is a table that starts with a regex");
        if (!(patterns[i] = regex_compile(arena, lua_tostring(L, -1), false, &error)))
            luaL_error(L, "%s", error.message);
        has_handler[i] = lua_rawgeti(L, -2, 2) != LUA_TNIL;
        lua_pop(L, 2);
        add_columns(L, i, patterns[i], arena, &columns, &column_count);
        lua_pop(L, 1);
    }
    Scanner *scanner = scanner_open(open_input(L, part, arena), patterns, count);
    arena_defer(arena, close_scanner, scanner);
    Hit hit;
    for (MatchResult result; (result = scanner_next(scanner, &hit, &error)) != MATCH_NONE;) {
        bool ok = result == MATCH_FOUND;
        for (size_t i = 0; ok && i < column_count; i++)
            if (columns[i].rule == hit.pattern && !read_column(&columns[i], &hit, &error))
                ok = error_prefix(&error, "line %llu: ", hit_line_number(&hit));
        if (!ok) raise_refusal(L, &error);
        if (has_handler[hit.pattern] && call_handler(L, patterns[hit.pattern], &hit)) break;
    }
    lua_pushstring(L, scanner_warning(scanner, arena));
    return 1;
}

int open_scan(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"head", head}, {"text", read_text}, {"number", number}, {"lines", lines}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
