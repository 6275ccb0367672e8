#include "import/naming.h"

#include "base/text.h"
#include "store/identity.h"

typedef struct {
    KnownCase **members;
    size_t count;
} Group;

typedef struct {
    Names names;
    Group *items;
    size_t count;
} Groups;

typedef struct {
    Store *store;
    const Run *run;
    Arena *arena;
    Names taken_ids;
    Groups by_former_key; /* the cases whose names have changed */
    Names methods;        /* of those */
    Error *error;
} Namer;

static void groups_add(Groups *groups, const char *name, KnownCase *member) {
    Arena *arena = names_arena(groups->names);
    size_t position = names_add(groups->names, name);
    if (!groups->items || position == groups->count) *ARENA_APPEND(arena, groups->items, groups->count) = (Group){0};
    Group *group = &groups->items[position];
    *ARENA_APPEND(arena, group->members, group->count) = member;
}

static bool have_same_member(Arena *arena, const Value *left, const Value *right, const char *key) {
    const Value *own = value_get(left, key), *other = value_get(right, key);
    return own && other && text_equal(value_to_text(arena, own), value_to_text(arena, other));
}

static void add_unlike_keys(Arena *arena, const Value *settings, const Value *others, Names unlike) {
    for (size_t i = 0; i < value_count(settings); i++) {
        const char *key = value_key_at(settings, i)->text;
        if (!have_same_member(arena, settings, others, key)) names_add(unlike, key);
    }
}

static Names unlike_settings(Arena *arena, Group group) {
    Names unlike = names_new(arena);
    for (size_t i = 1; i < group.count; i++) {
        add_unlike_keys(arena, group.members[i]->settings, group.members[0]->settings, unlike);
        add_unlike_keys(arena, group.members[0]->settings, group.members[i]->settings, unlike);
    }
    return unlike;
}

static bool rename_case(Namer *namer, KnownCase *member, Names unlike) {
    Arena *arena = namer->arena;
    Value *params = value_overlay(arena, member->params, NULL);
    for (size_t i = 0; i < value_count(member->settings); i++) {
        const char *key = value_key_at(member->settings, i)->text;
        if (names_find(unlike, key) != NOT_FOUND)
            value_put_text(params, key, value_to_text(arena, value_at(member->settings, i)));
    }
    const char *id = case_id(arena, member->class_name, member->method, params);
    if (!names_count(unlike) || names_find(namer->taken_ids, id) != NOT_FOUND)
        value_put_text(params, "file", member->title);
    if (!member->former_params) member->former_params = member->params ? member->params : value_map(arena);
    member->params = params;

    Case renamed = {.row = member->row, .class_name = member->class_name, .method = member->method, .params = params};
    renamed.id = case_id(arena, member->class_name, member->method, params);
    return store_rename_case(namer->store, &renamed, namer->error);
}

static bool tell_namesakes_apart(Namer *namer, KnownCases *known) {
    Groups groups = {.names = names_new(namer->arena)};
    for (size_t i = 0; i < known->count; i++) groups_add(&groups, known->items[i].name, &known->items[i]);
    if (groups.count == known->count) return true;

    for (const Group *group = groups.items; group < groups.items + groups.count; group++) {
        const KnownCase *first = group->members[0];
        if (group->count == 1)
            names_add(namer->taken_ids, case_id(namer->arena, first->class_name, first->method, first->params));
    }
    for (const Group *group = groups.items; group < groups.items + groups.count; group++) {
        if (group->count == 1) continue;
        Names unlike = unlike_settings(namer->arena, *group);
        for (size_t i = 0; i < group->count; i++)
            if (!rename_case(namer, group->members[i], unlike)) return false;
    }
    return true;
}

/* The one case of this import that has all the earlier one's settings. NULL if there is none, or several. */
static const KnownCase *successor_of(const Namer *namer, const char *method, const Case *earlier, Arena *arena) {
    /* Version 0.1.0 added `file` to all but the first of the namesakes. */
    const char *former_key = case_key(arena, NULL, method, value_without(arena, earlier->params, "file"));
    size_t position = names_find(namer->by_former_key.names, former_key);
    if (position == NOT_FOUND || !namer->by_former_key.items) return NULL;
    const Group *candidates = &namer->by_former_key.items[position];
    const KnownCase *successor = NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        Names unlike = names_new(arena);
        add_unlike_keys(arena, value_get(earlier->extra, "settings"), candidates->members[i]->settings, unlike);
        if (names_count(unlike)) continue;
        if (successor) return NULL;
        successor = candidates->members[i];
    }
    return successor;
}

static bool carry_history_of_method(const Namer *namer, const char *method, Arena *arena) {
    Case *earlier = NULL;
    size_t count = 0;
    if (!store_earlier_namesakes(namer->store, namer->run, method, arena, &earlier, &count, namer->error)) return false;
    for (size_t i = 0; i < count; i++) {
        const KnownCase *successor = successor_of(namer, method, &earlier[i], arena);
        if (!successor) continue;
        const char *key = case_key(arena, NULL, method, successor->params);
        if (!store_move_history(namer->store, &earlier[i], key, namer->error)) return false;
    }
    return true;
}

static bool carry_histories(Namer *namer, KnownCases *known) {
    for (KnownCase *member = known->items; member < known->items + known->count; member++) {
        if (!member->former_params || member->class_name) continue;
        groups_add(&namer->by_former_key, case_key(namer->arena, NULL, member->method, member->former_params), member);
        names_add(namer->methods, member->method);
    }
    Arena *scratch = arena_new();
    bool ok = true;
    for (size_t i = 0; ok && i < names_count(namer->methods); i++) {
        ok = carry_history_of_method(namer, names_at(namer->methods, i), scratch);
        arena_reset(scratch);
    }
    arena_free(scratch);
    return ok;
}

bool import_settle_names(Store *store, const Run *run, KnownCases *known, Error *error) {
    if (!known->count) return true;
    Arena *arena = arena_new();
    Namer namer = {.store = store,
                   .run = run,
                   .arena = arena,
                   .taken_ids = names_new(arena),
                   .by_former_key = {.names = names_new(arena)},
                   .methods = names_new(arena),
                   .error = error};
    bool ok = store_begin(store, error) && tell_namesakes_apart(&namer, known) && carry_histories(&namer, known);
    ok = store_end(store, ok, error);
    arena_free(arena);
    return ok;
}
