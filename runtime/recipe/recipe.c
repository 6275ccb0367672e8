#include "recipe/recipe.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "recipe/schema.h"

typedef struct {
    Arena *arena;
    RecipeEvaluator lua;
    Error *error;
    Budget budget;
    size_t file_bytes;
    Value *files; /* by real path: true while it is being read */
} Loader;

const Value *recipe_merge(Arena *arena, const Value *under, const Value *over) {
    if (!value_is(under, VALUE_MAP) || !value_is(over, VALUE_MAP)) return over;
    Value *merged = value_overlay(arena, under, NULL);
    value_copy_place(merged, over);
    for (size_t i = 0; i < over->length; i++) {
        const Value *key = value_key_at(over, i);
        /* These mean something only as a whole, and pass down from recipe to method in the same way. */
        bool is_whole =
            text_index(key->text, (const char *[]){"setup", "teardown", "before", "after", "build", NULL}) >= 0;
        bool has_whole_members = text_index(key->text, (const char *[]){"metrics", "checks", "warn", NULL}) >= 0;
        const Value *member = value_at(over, i), *old = value_get(merged, key->text);
        if (has_whole_members && value_is(old, VALUE_MAP) && member->kind == VALUE_MAP)
            member = value_overlay(arena, old, member);
        else if (!is_whole) member = recipe_merge(arena, old, member);
        value_set(merged, key, member);
    }
    return merged;
}

static const Value *read_tree(Loader *loader, const char *path) {
    Arena *arena = loader->arena;
    Buffer text = {0};
    bool ok = file_read(path, RECIPE_MAX_BYTES, &text, loader->error);
    loader->file_bytes += text.length;
    if (ok && loader->file_bytes > RECIPE_MAX_BYTES)
        ok = fail_input(loader->error, "with %s, the recipe is past the limit of 16 MiB", path);
    text_decode_marked(&text);
    Source *source = arena_allocate(arena, sizeof *source);
    source->path = path;
    source->length = text.length;
    source->text = buffer_finish(&text, arena);
    if (!ok) return NULL;
    if (!source_is_lua(source)) return yaml_read(arena, source, &loader->budget, loader->error);
    const Value *table = loader->lua.evaluate(loader->lua.context, source, arena, loader->error);
    return table ? lua_recipe_locate(arena, table, source, &loader->budget, loader->error) : NULL;
}

static const Value *load_file(Loader *loader, const char *path, int depth);

static const Value *load_tree(Loader *loader, const Value *tree, const char *directory, int depth) {
    Arena *arena = loader->arena;
    tree = shape_check(arena, &RECIPE_SHAPE, tree, "the recipe", loader->error);
    const Value *includes = value_get(tree, "include"), *merged = NULL;
    if (!includes) return tree;
    for (size_t i = 0; i < includes->length; i++) {
        const Value *included = load_file(loader, path_join(arena, directory, value_at(includes, i)->text), depth + 1);
        if (!included) {
            error_place(loader->error, value_at(includes, i));
            return NULL;
        }
        merged = recipe_merge(arena, merged, included);
    }
    Value *whole = value_overlay(arena, recipe_merge(arena, merged, tree), NULL);
    value_copy_place(whole, tree);
    value_put(whole, "include", value_list(arena));
    value_put(whole, "name", value_get(tree, "name"));
    return whole;
}

static const Value *load_file(Loader *loader, const char *path, int depth) {
    char real[PATH_MAX];
    const char *identity = realpath(path, real) ? real : path;
    const Value *seen = value_get(loader->files, identity);
    if (seen && !seen->number) return value_map(loader->arena); /* included twice: its part is merged already */
    if (seen || depth > RECIPE_MAX_DEPTH) {
        fail_input(loader->error, seen ? "%s includes itself" : "%s is included past the limit of 64 levels", path);
        return NULL;
    }
    Value *is_open = value_flag(loader->arena, true);
    value_put(loader->files, identity, is_open);
    const Value *tree = read_tree(loader, path);
    if (tree) tree = load_tree(loader, tree, path_directory(loader->arena, path), depth);
    is_open->number = false;
    return tree;
}

static bool finish(Arena *arena, const Value *tree, const char *name, Recipe *recipe) {
    Value *named = value_overlay(arena, tree, NULL);
    if (!value_get_text(tree, "name")) value_put_text(named, "name", name);
    if (tree) value_copy_place(named, tree);
    recipe->tree = named;
    return tree;
}

bool recipe_load(Arena *arena, const char *path, RecipeEvaluator lua, Recipe *recipe, Error *error) {
    Loader loader = {.arena = arena, .lua = lua, .error = error, .files = value_map(arena)};
    const Value *tree = load_file(&loader, arena_text(arena, path), 0);
    char real[PATH_MAX];
    bool is_pipe = text_starts(path, "/dev/fd/") || !strcmp(path, "/dev/stdin");
    const char *directory = is_pipe ? "." : path_directory(arena, path);
    recipe->directory = realpath(directory, real) ? arena_text(arena, real) : path_absolute(arena, directory);
    recipe->path = is_pipe ? NULL : path_join(arena, recipe->directory, path_name(path));
    return finish(arena, tree, path_stem(arena, path), recipe);
}

bool recipe_from_tree(Arena *arena, const Value *tree, RecipeEvaluator lua, Recipe *recipe, Error *error) {
    Loader loader = {.arena = arena, .lua = lua, .error = error, .files = value_map(arena)};
    *recipe = (Recipe){.directory = path_absolute(arena, ".")};
    return finish(arena, load_tree(&loader, tree, ".", 0), "script", recipe);
}

const char *recipe_find_file(Arena *arena, const Recipe *recipe, const Value *name) {
    const char *beside = name->source ? path_join(arena, path_directory(arena, name->source->path), name->text) : NULL;
    return beside && file_size(beside) >= 0 ? path_absolute(arena, beside)
                                            : path_join(arena, recipe->directory, name->text);
}
