#include "base/text.h"
#include "scan/regex.h"
#include "script/binding.h"

#define REGEX_TYPE "tare.Regex"

/* Replaces the string at `index` by one that is valid UTF-8. */
static Span check_subject(lua_State *L, int index) {
    Span subject;
    subject.start = luaL_checklstring(L, index, &subject.length);
    if (utf8_is_valid(subject.start, subject.length)) return subject;
    Buffer valid = {0};
    utf8_add_repaired(&valid, subject.start, subject.length);
    subject = (Span){lua_pushlstring(L, valid.data, valid.length), valid.length};
    buffer_free(&valid);
    lua_replace(L, index);
    return subject;
}

/* Pushes the groups of the next match, or the whole of it if there are none, and moves *offset past it. */
static int push_next(lua_State *L, const Regex *regex, Span subject, size_t *offset) {
    Span groups[REGEX_MAX_GROUPS];
    Error error;
    MatchResult result = *offset > subject.length ? MATCH_NONE : regex_match(regex, subject, *offset, groups, &error);
    if (result == MATCH_FAILED) luaL_error(L, "%s", error.message);
    if (result == MATCH_NONE) {
        luaL_pushfail(L);
        return 1;
    }
    const char *next = groups[0].start + groups[0].length, *end = subject.start + subject.length;
    if (!groups[0].length && next < end) utf8_next(&next, end);
    *offset = (size_t)(next - subject.start) + (groups[0].start == end);
    int count = (int)regex_group_count(regex);
    luaL_checkstack(L, count + 1, NULL);
    for (int i = count ? 1 : 0; i <= count; i++) {
        if (groups[i].start) lua_pushlstring(L, groups[i].start, groups[i].length);
        else lua_pushboolean(L, false);
    }
    return count ? count : 1;
}

static int match(lua_State *L) {
    return push_next(L, *(Regex **)check_object(L, 1, REGEX_TYPE), check_subject(L, 2), &(size_t){0});
}

static int next_match(lua_State *L) {
    Span subject;
    subject.start = lua_tolstring(L, lua_upvalueindex(2), &subject.length);
    size_t offset = (size_t)lua_tointeger(L, lua_upvalueindex(3));
    int count = push_next(L, *(Regex **)check_object(L, lua_upvalueindex(1), REGEX_TYPE), subject, &offset);
    lua_pushinteger(L, (lua_Integer)offset);
    lua_replace(L, lua_upvalueindex(3));
    return count;
}

static int all_matches(lua_State *L) {
    check_object(L, 1, REGEX_TYPE);
    check_subject(L, 2);
    lua_settop(L, 2);
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, next_match, 3);
    return 1;
}

static int compile(lua_State *L) {
    static const luaL_Reg methods[] = {{"match", match}, {"gmatch", all_matches}, {0}};
    const char *pattern = check_text(L, 1);
    void *slot;
    Arena *arena = push_object(L, REGEX_TYPE, methods, sizeof(Regex *), &slot);
    Error error;
    *(Regex **)slot = regex_compile(arena, pattern, false, &error);
    return *(Regex **)slot ? 1 : push_failure(L, &error);
}

int open_regex(lua_State *L) {
    static const luaL_Reg functions[] = {{"compile", compile}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
