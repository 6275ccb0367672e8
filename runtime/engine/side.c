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
#define SIDE_VARIABLE "TARE_SIDE"
#define TREE_VARIABLE "TARE_WORKING_TREE"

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

static bool holds_any(const char *text, const char *const *words) {
    for (; *words; words++)
        if (strstr(text, *words)) return true;
    return false;
}

/* Through a link, a command that makes the environment or installs into it would alter the user's own. */
static bool is_altered_by(const Value *recipe, const char *environment) {
    static const char *const making[] = {"-m venv",      "-mvenv",     "uv venv", "virtualenv ",
                                         "conda create", "env create", NULL};
    static const char *const installing[] = {" install", " develop", " sync", NULL};
    Arena *arena = arena_new();
    /* A command may be a list of words. */
    bool is_command = value_is(recipe, VALUE_TEXT) || value_is(recipe, VALUE_LIST);
    const char *text = is_command ? value_to_text(arena, recipe) : "";
    bool is_altered = holds_any(text, making) || (strstr(text, environment) && holds_any(text, installing));
    arena_free(arena);
    for (size_t i = 0; !is_altered && i < value_count(recipe); i++)
        is_altered = is_altered_by(value_at(recipe, i), environment);
    return is_altered;
}

/* Those of the working tree whose paths stand anywhere in the recipe, and that it only uses. */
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
    for (size_t i = 0; i < names_count(found); i++)
        if (!is_altered_by(work->plan->recipe.tree, names_at(found, i))) names_add(wanted, names_at(found, i));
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
        warnings_add(work->run->warnings,
                     arena_format(arena, "cannot link %s into \"%s\": %m", name, variant_side(variant)));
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

/* The side's counterpart of an entry of a search path that lies in the working tree, whether it exists or not. NULL for
   any other entry, and for an environment's `bin`, which holds tools that all sides share. */
static const char *counterpart_of(Arena *arena, const Variant *variant, const char *entry) {
    const char *own = value_get_text(variant->environment, SIDE_VARIABLE);
    const char *tree = value_get_text(variant->environment, TREE_VARIABLE);
    char real[PATH_MAX];
    if (text_equal(own, tree) || *entry != '/' || part_below(entry, own)) return NULL;
    const char *path = realpath(entry, real) ? real : entry, *rest = part_below(path, tree);
    if (!rest || is_python_environment(arena, path_directory(arena, path))) return NULL;
    return arena_format(arena, "%s%s", own, rest);
}

typedef struct {
    const char *text;
    bool has_entry_in_tree; /* that exists there, and not on the side */
} SearchPath;

static SearchPath move_search_path(Arena *arena, const Variant *variant, const char *text) {
    SearchPath moved = {0};
    Buffer entries = {0};
    for (const char *at = text;; at++) {
        size_t length = strcspn(at, ":");
        const char *entry = arena_bytes(arena, at, length), *own = counterpart_of(arena, variant, entry);
        bool is_only_in_tree = own && file_size(own) < 0 && file_size(entry) >= 0;
        if (is_only_in_tree) moved.has_entry_in_tree = true;
        buffer_add_text(&entries, own && !is_only_in_tree ? own : entry);
        at += length;
        if (!*at) break;
        buffer_add_byte(&entries, ':');
    }
    moved.text = buffer_finish(&entries, arena);
    return moved;
}

void sides_warn_of_search_paths(const Provision *work) {
    const Plan *plan = work->plan;
    for (const Variant *variant = plan->variants; variant < plan->variants + plan->variant_count; variant++) {
        for (size_t i = 0; variant->ref && i < COUNT_OF(SEARCH_PATHS); i++) {
            const char *name = SEARCH_PATHS[i], *inherited = getenv(name);
            if (!inherited || !move_search_path(work->arena, variant, inherited).has_entry_in_tree) continue;
            warnings_add(work->run->warnings,
                         arena_format(work->arena, "%s points into the working tree, so \"%s\" may have run its code",
                                      name, variant_side(variant)));
        }
    }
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

    /* The working tree gets the hook too, so that Python starts as slowly on every side. */
    for (Variant *variant = plan->variants; variant < plan->variants + plan->variant_count; variant++) {
        Value *variables = value_map(arena);
        value_put_text(variables, HOOK_VARIABLE, hook);
        value_put_text(variables, SIDE_VARIABLE, variant->top ? variant->top : tree);
        value_put_text(variables, TREE_VARIABLE, tree);
        value_put_text(variables, "TARE_CHECKOUTS", repository_folder(arena, tree));
        variant->environment = variables;
    }
    return true;
}

static const char *variable_of(const Value *variables, const char *name) {
    return value_get(variables, name) ? value_get_text(variables, name) : getenv(name);
}

Value *side_variables(Arena *arena, const Variant *variant, const Value *device_env, const Value *recipe_env) {
    Value *variables = value_overlay(arena, device_env, recipe_env);
    const char *hook = variant ? value_get_text(variant->environment, HOOK_VARIABLE) : NULL;
    if (!hook) return variables;
    variables = value_overlay(arena, variables, variant->environment);
    for (size_t i = 0; i < COUNT_OF(SEARCH_PATHS); i++) {
        const char *text = variable_of(variables, SEARCH_PATHS[i]);
        if (text && *text) value_put_text(variables, SEARCH_PATHS[i], move_search_path(arena, variant, text).text);
    }
    const char *rest = variable_of(variables, "PYTHONPATH");
    value_put_text(variables, "PYTHONPATH", rest && *rest ? arena_format(arena, "%s:%s", hook, rest) : hook);
    return variables;
}
