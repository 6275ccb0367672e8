#include "analysis/differences.h"

#include "base/text.h"

static void compare_texts(Value *differences, const char *what, const Value *from, const Value *to) {
    Arena *arena = differences->arena;
    const char *before = from ? value_to_text(arena, from) : NULL, *after = to ? value_to_text(arena, to) : NULL;
    if (text_equal(before, after)) return;
    Value *difference = value_map(arena);
    value_put_text(difference, "what", what);
    value_put_text(difference, "from", before);
    value_put_text(difference, "to", after);
    value_push(differences, difference);
}

/* A download or a repository is known by its digest or commit, and only without those by its address. */
static const Value *identity_of(const Value *member) {
    static const char *const keys[] = {"commit", "sha256", "md5", "url"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (value_get_text(member, keys[i])) return value_get(member, keys[i]);
    return member;
}

static void compare_maps(Value *differences, const char *group, const Value *from, const Value *to) {
    const Value *all = value_overlay(differences->arena, from, to);
    for (size_t i = 0; i < all->length; i++) {
        const char *name = value_key_at(all, i)->text;
        compare_texts(differences, arena_format(differences->arena, "%s.%s", group, name),
                      identity_of(value_get(from, name)), identity_of(value_get(to, name)));
    }
}

/* A fact that one run lacks was not recorded, which is no difference. */
static void compare_facts(Value *differences, const char *prefix, const Value *from, const Value *to) {
    static const char *const keys[] = {"kernel", "os", "governor", "cpus", "driver", "cuda", "build", "model"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const Value *before = value_get(from, keys[i]), *after = value_get(to, keys[i]);
        if (value_is_scalar(before) && value_is_scalar(after))
            compare_texts(differences, arena_format(differences->arena, "%s%s", prefix, keys[i]), before, after);
    }
}

static const Value *map_in(const Run *run, const char *key) {
    const Value *map = value_get(run->environment, key);
    return value_is(map, VALUE_MAP) ? map : NULL;
}

Value *runs_differences(Arena *arena, const Run *from, const Run *to, const char *device) {
    Value *differences = value_list(arena);
    compare_maps(differences, "vars", from->vars, to->vars);
    compare_maps(differences, "data", map_in(from, "data"), map_in(to, "data"));
    compare_maps(differences, "repos", map_in(from, "repos"), map_in(to, "repos"));
    compare_texts(differences, "wrap", value_get(from->environment, "wrap"), value_get(to->environment, "wrap"));
    compare_facts(differences, "", from->environment, to->environment);
    for (size_t i = 0; i < value_count(to->devices); i++) {
        const char *name = value_key_at(to->devices, i)->text;
        if (!device || text_equal(device, name))
            compare_facts(differences, arena_format(arena, "devices.%s.", name), run_device_facts(from, name),
                          value_at(to->devices, i));
    }
    if (map_in(from, "packages") && map_in(to, "packages"))
        compare_maps(differences, "packages", map_in(from, "packages"), map_in(to, "packages"));
    return differences;
}
