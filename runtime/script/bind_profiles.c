#include "profile/formats.h"
#include "script/binding.h"

static int read_profile(lua_State *L) {
    Part file = check_part(L, 1);
    const char *format = check_text(L, 2);
    Arena *arena = push_arena(L);
    Stacks *stacks = stacks_new(arena);
    Error error;
    if (!profile_read_trial(stacks, format, &file, 1, NULL, &error)) return raise_refusal(L, &error);
    Profile profile = stacks_to_profile(stacks);
    profile.profiler = format;
    push_value(L, profile_to_value(arena, &profile));
    return 1;
}

int open_profiles(lua_State *L) {
    static const luaL_Reg functions[] = {{"read", read_profile}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
