#include "engine/side.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/build.h"
#include "fetch/git.h"

/* The folder of the sitecustomize.py that holds Python's imports to one side. */
#define HOOK_VARIABLE "TARE_PYTHON_HOOK"

static const char *const SEARCH_PATHS[] = {"PATH",      "LD_LIBRARY_PATH", "PYTHONPATH", "CLASSPATH",
                                           "NODE_PATH", "PERL5LIB",        "RUBYLIB"};

static bool is_python_environment(Arena *arena, const char *path) {
    return file_size(path_join(arena, path, "pyvenv.cfg")) >= 0 ||
           file_is_directory(path_join(arena, path, "conda-meta"));
}

/* Adds each stretch of a path's parts that is an environment when it is taken from `directory`. */
static void add_environments_in(Names found, const char *directory, const char *path) {
    Arena *arena = arena_new();
    for (const char *start = path + strspn(path, "/"); *start; start += strspn(start, "/")) {
        for (const char *end = start; *end; end += strspn(end, "/")) {
            end += strcspn(end, "/");
            const char *stretch = arena_bytes(arena, start, (size_t)(end - start));
            if (is_python_environment(arena, path_join(arena, directory, stretch))) names_add(found, stretch);
        }
        start += strcspn(start, "/");
    }
    arena_free(arena);
}

/* Those of the working tree whose paths stand anywhere in the recipe, unless the recipe makes them itself. */
static Names named_environments(const Provision *work) {
    static const char path_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/";
    Arena *arena = work->arena;
    const char *recipe = json_text(arena, work->plan->recipe.tree);
    Names seen = names_new(arena), found = names_new(arena), wanted = names_new(arena);
    for (const char *at = recipe; *at; at += strcspn(at, path_characters)) {
        size_t length = strspn(at, path_characters);
        if (length < PATH_MAX) names_add(seen, arena_bytes(arena, at, length));
        at += length;
    }
    for (size_t i = 0; i < names_count(seen); i++)
        add_environments_in(found, work->plan->recipe.directory, names_at(seen, i));
    for (size_t i = 0; i < names_count(found); i++) {
        const char *name = names_at(found, i);
        bool is_made = strstr(recipe, arena_format(arena, "venv %s", name)) ||
                       strstr(recipe, arena_format(arena, "virtualenv %s", name));
        if (!is_made) names_add(wanted, name);
    }
    return wanted;
}

/* What follows `folder` in the path, from the slash on. NULL if the path is not in that folder. */
static const char *part_below(const char *path, const char *folder) {
    if (!text_starts(path, folder)) return NULL;
    const char *rest = path + strlen(folder);
    return *rest == '/' || !*rest ? rest : NULL;
}

static bool leaves_checkout(Arena *arena, const Variant *variant, const char *name) {
    if (!strstr(name, "..")) return false;
    char top[PATH_MAX], folder[PATH_MAX];
    const char *parent = path_directory(arena, path_join(arena, variant->root, name));
    return !realpath(variant->top, top) || !realpath(parent, folder) || !part_below(folder, top);
}

static void set_link(const Provision *work, const Variant *variant, const char *name, bool is_wanted) {
    Arena *arena = work->arena;
    const char *link = path_join(arena, variant->root, name);
    const char *target = path_join(arena, work->plan->recipe.directory, name);
    if (leaves_checkout(arena, variant, name)) return;
    char present[PATH_MAX] = "";
    bool is_linked = readlink(link, present, sizeof present - 1) > 0 && text_equal(present, target);
    if (is_linked && !is_wanted) unlink(link);
    if (is_linked || !is_wanted || file_size(link) >= 0) return;
    Error unused;
    if (!directory_make(path_directory(arena, link), &unused) || symlink(target, link) != 0)
        warnings_add(work->run->warnings, arena_format(arena, "cannot link %s into \"%s\": %m", name, variant->name));
}

void side_prepare_build(const Provision *work, const Variant *variant) {
    if (!variant->ref || !variant->settings.build.count) return;
    Names names = named_environments(work);
    const char *build = build_text(work, variant);
    for (size_t i = 0; i < names_count(names); i++)
        set_link(work, variant, names_at(names, i), strstr(build, names_at(names, i)) != NULL);
}

void side_link_environments(const Provision *work, const Variant *variant) {
    if (!variant->ref) return;
    Names names = named_environments(work);
    for (size_t i = 0; i < names_count(names); i++) set_link(work, variant, names_at(names, i), true);
}

/* An environment's `bin` holds tools that all sides share. Any other folder of the tree may hold what is measured. */
static const char *own_entry(const Provision *work, const Variant *variant, const char *tree, const char *name,
                             const char *entry) {
    Arena *arena = work->arena;
    char real[PATH_MAX];
    const char *rest = *entry == '/' && realpath(entry, real) ? part_below(real, tree) : NULL;
    if (!rest || is_python_environment(arena, path_directory(arena, real))) return entry;
    const char *own = arena_format(arena, "%s%s", variant->top, rest);
    if (file_size(own) >= 0) return own;
    warnings_add(
        work->run->warnings,
        arena_format(arena, "%s points into the working tree, so \"%s\" may have run its code", name, variant->ref));
    return entry;
}

static void move_search_path(const Provision *work, const Variant *variant, const char *tree, const char *name,
                             Value *variables) {
    const char *inherited = getenv(name);
    if (!inherited) return;
    Buffer moved = {0};
    for (const char *at = inherited;; at++) {
        size_t length = strcspn(at, ":");
        buffer_add_text(&moved, own_entry(work, variant, tree, name, arena_bytes(work->arena, at, length)));
        at += length;
        if (!*at) break;
        buffer_add_byte(&moved, ':');
    }
    const char *text = buffer_finish(&moved, work->arena);
    if (!text_equal(text, inherited)) value_put_text(variables, name, text);
}

static const char *write_python_hook(Arena *arena, Error *error) {
    const Embedded *hook = embedded_find("tare.internal.sitecustomize.py");
    const char *folder = cache_path(arena, "python", hook->start), *path = path_join(arena, folder, "sitecustomize.py");
    if (file_size(path) < 0 && !file_write(path, hook->start, (size_t)(hook->end - hook->start), error)) return NULL;
    return folder;
}

/* `data` is shared on purpose, and an `interpreter` is only a tool. */
static bool names_tree(const Value *value, const char *tree) {
    if (value_is(value, VALUE_TEXT)) return strstr(value->text, tree) != NULL;
    static const char *const harmless[] = {"data", "repos", "reporters", "interpreter", "python", "lua", NULL};
    for (size_t i = 0; i < value_count(value); i++) {
        if (value->kind == VALUE_MAP && text_index(value_key_at(value, i)->text, harmless) >= 0) continue;
        if (names_tree(value_at(value, i), tree)) return true;
    }
    return false;
}

static bool has_revision(const Plan *plan) {
    for (size_t i = 0; i < plan->variant_count; i++)
        if (plan->variants[i].ref) return true;
    return false;
}

bool sides_keep_apart(const Provision *work, Error *error) {
    Arena *arena = work->arena;
    Plan *plan = work->plan;
    if (!has_revision(plan)) return true;
    const char *tree = GIT(arena, plan->recipe.directory, error, "rev-parse", "--show-toplevel");
    const char *hook = tree ? write_python_hook(arena, error) : NULL;
    if (!hook) return false;
    if (names_tree(plan->recipe.tree, arena_format(arena, "%s/", tree)))
        warnings_add(work->run->warnings,
                     "the recipe has an absolute path into the working tree, so the sides may have "
                     "run the same code; {{tare.root}} is each side's own folder");

    const char *tops = tree;
    for (size_t i = 0; i < plan->variant_count; i++)
        if (plan->variants[i].top) tops = arena_format(arena, "%s\n%s", tops, plan->variants[i].top);
    /* The working tree gets the hook too, so that Python starts as slowly on every side. */
    for (Variant *variant = plan->variants; variant < plan->variants + plan->variant_count; variant++) {
        Value *variables = value_map(arena);
        for (size_t i = 0; variant->top && i < COUNT_OF(SEARCH_PATHS); i++)
            move_search_path(work, variant, tree, SEARCH_PATHS[i], variables);
        value_put_text(variables, HOOK_VARIABLE, hook);
        value_put_text(variables, "TARE_SIDE", variant->top ? variant->top : tree);
        value_put_text(variables, "TARE_ALL_SIDES", tops);
        variant->environment = variables;
    }
    return true;
}

Value *side_variables(Arena *arena, const Variant *variant, const Value *device_env, const Value *recipe_env) {
    Value *variables = value_overlay(arena, device_env, recipe_env);
    const char *hook = variant ? value_get_text(variant->environment, HOOK_VARIABLE) : NULL;
    if (!hook) return variables;
    variables = value_overlay(arena, variant->environment, variables);
    const char *rest =
        value_get(variables, "PYTHONPATH") ? value_get_text(variables, "PYTHONPATH") : getenv("PYTHONPATH");
    value_put_text(variables, "PYTHONPATH", rest && *rest ? arena_format(arena, "%s:%s", hook, rest) : hook);
    return variables;
}
