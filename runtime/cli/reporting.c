#include "cli/reporting.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/planning.h"

const Flag REPORTER_FLAGS[] = {
    {"reporter", 'r', TAKES_VALUE, "NAME[=OUTPUT]", "report with table, html, json, ... or FILE.lua; may be repeated"},
    {"option", 'O', TAKES_PAIR, "NAME.KEY=VALUE", "set an option of a reporter"},
    {0},
};

/* A reporter's own paths start at the recipe that names it, or else in the working folder. */
static void add_reporter(Value *reporters, const Value *name, const Value *options, const Recipe *recipe) {
    Arena *arena = reporters->arena;
    bool is_file = text_ends(name->text, ".lua");
    const char *directory = recipe ? recipe->directory : ".", *output = value_get_text(options, "output");
    Value *reporter = value_map(arena), *own_options = value_overlay(arena, options, NULL);
    if (output && strcmp(output, "-") != 0) value_put_text(own_options, "output", path_join(arena, directory, output));
    value_copy_place(reporter, name);
    value_put_text(reporter, "name", is_file ? path_stem(arena, name->text) : name->text);
    value_put_text(reporter, "path", !is_file ? NULL : recipe ? recipe_find_file(arena, recipe, name) : name->text);
    value_put_text(reporter, "directory", directory);
    value_put(reporter, "options", own_options);
    value_push(reporters, reporter);
}

static Value *choose_reporters(Invocation *invocation, const Recipe *recipe) {
    Arena *arena = invocation->arena;
    Value *reporters = value_list(arena);
    const Value *flags = flag_list(invocation, "reporter"),
                *listed = recipe && !flags->length ? value_get(recipe->tree, "reporters") : NULL;
    for (size_t i = 0; i < flags->length; i++) {
        const char *text = value_at(flags, i)->text, *equals = strchr(text, '=');
        Value *options = value_map(arena);
        if (equals && equals[1]) value_put_text(options, "output", equals + 1);
        add_reporter(reporters, value_bytes(arena, text, strcspn(text, "=")), options, NULL);
    }
    for (size_t i = 0; i < value_count(listed); i++) {
        const Value *item = value_at(listed, i);
        if (value_is_scalar(item)) add_reporter(reporters, item, NULL, recipe);
        for (size_t j = 0; j < value_count(item); j++)
            add_reporter(reporters, value_key_at(item, j), value_at(item, j), recipe);
    }
    if (!flags->length && !listed) add_reporter(reporters, value_text(arena, "table"), NULL, NULL);
    return reporters;
}

const Value *read_option(Invocation *invocation, const char *target, const char *text, const char **name,
                         const char **key) {
    const char *dot = strrchr(target, '.');
    if (!dot || !dot[1]) {
        fail_input(&invocation->error, "-O needs NAME.KEY=VALUE, as in -O table.width=100");
        return NULL;
    }
    *name = arena_bytes(invocation->arena, target, (size_t)(dot - target));
    *key = dot + 1;
    return strcmp(*key, "output") ? read_typed(invocation, "-O", text, "[{") : value_text(invocation->arena, text);
}

static bool set_option(Invocation *invocation, const Value *reporters, const char *target, const char *text) {
    Nearest nearest = {0};
    const char *key;
    const Value *value = read_option(invocation, target, text, &nearest.wanted, &key);
    bool is_found = false;
    for (size_t i = 0; value && i < reporters->length; i++) {
        const char *name = value_get_text(value_at(reporters, i), "name");
        nearest_offer(&nearest, name);
        if (strcmp(name, nearest.wanted) != 0) continue;
        value_put((Value *)value_get(value_at(reporters, i), "options"), key, value);
        is_found = true;
    }
    if (is_found || !value) return is_found;
    fail_input(&invocation->error, "-O %s: the reporter \"%s\" is not in use; add it with -r", target, nearest.wanted);
    return nearest_hint(&nearest, &invocation->error);
}

bool load_reporters(Invocation *invocation, const Recipe *recipe, Audience *audience) {
    const Value *reporters = choose_reporters(invocation, recipe), *options = flag_pairs(invocation, "option");
    for (size_t i = 0; i < options->length; i++)
        if (!set_option(invocation, reporters, value_key_at(options, i)->text, value_at(options, i)->text))
            return false;
    for (size_t i = 0; i < reporters->length; i++) {
        const Value *reporter = value_at(reporters, i);
        const char *output = value_get_text(value_get(reporter, "options"), "output"),
                   *name = value_get_text(reporter, "name");
        if (output && recipe && text_equal(path_absolute(invocation->arena, output), recipe->path))
            return fail_at(&invocation->error, reporter, "the reporter \"%s\" would write over the recipe", name);
        if (script_add_reporter(invocation_script(invocation), reporter, audience, &invocation->error)) continue;
        if (strchr(name, '.') && !output)
            error_hint(&invocation->error, "an output file follows the reporter's name, as in -r json=%s", name);
        return error_place(&invocation->error, reporter);
    }
    return true;
}
