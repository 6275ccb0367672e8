#include "cli/planning.h"

#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/progress.h"
#include "engine/provision.h"
#include "recipe/schema.h"

const Flag SELECTION_FLAGS[] = {
    {"where", 0, TAKES_PAIR, "PARAM=VALUE", "only cases with this parameter; repeat it for several values"},
    {"exclude", 0, TAKES_VALUE, "PATTERN", "leave these cases out"},
    {"shard", 0, TAKES_VALUE, "I/N", "only the Ith of N parts, from 1; `import` joins their results"},
    {"set", 0, TAKES_PAIR, "VAR=VALUE", "change a var; for a list, write VAR='[a, b]'"},
    {0},
};

const Flag SETTING_FLAGS[] = {
    {"trials", 0, TAKES_VALUE, "N|auto", "measured runs of each case (default: 10; auto where cases are compared)"},
    {"warmup", 0, TAKES_VALUE, "N", "unmeasured runs before them (default: 0)"},
    {"timeout", 0, TAKES_VALUE, "DURATION", "end a trial that takes longer, as in 30s or 5min"},
    {"output", 0, TAKES_VALUE, "keep|discard", "whether to keep what trials print (default: keep)"},
    {0},
};

const char *default_recipe(void) {
    for (const char *const *name = (const char *const[]){"tare.yaml", "tare.yml", "tare.json", "tare.lua", NULL}; *name;
         name++)
        if (file_size(*name) >= 0) return *name;
    return NULL;
}

/* `Parse.json` may be a method, and `Gzip` a folder or a program beside the default recipe. */
static bool names_recipe(const char *word) {
    const char *dot = strrchr(word, '.'), *ending = dot ? dot + 1 : "";
    bool is_yaml = !strcasecmp(ending, "yaml") || !strcasecmp(ending, "yml");
    bool has_ending = is_yaml || !strcasecmp(ending, "json") || !strcasecmp(ending, "lua");
    bool exists = file_size(word) >= 0, is_path = word[strcspn(word, "/[:")] == '/';
    if (exists) return has_ending || is_path || !default_recipe();
    return has_ending && !strstr(word, "filter:") && (is_yaml || is_path || !default_recipe());
}

const char *take_recipe_path(Invocation *invocation) {
    const Value *words = invocation->words, *first = value_at(words, 0);
    if (invocation->recipe || !first || !names_recipe(first->text)) return NULL;
    invocation->words = value_list(invocation->arena);
    for (size_t i = 1; i < words->length; i++) value_push(invocation->words, value_at(words, i));
    return first->text;
}

bool load_recipe(Invocation *invocation, const char *path, Recipe *recipe) {
    Script *script = invocation_script(invocation);
    RecipeEvaluator lua = script_recipe_evaluator(script);
    if (!invocation->recipe && !path && !(path = default_recipe())) {
        fail_input(&invocation->error, "there is no tare.yaml here");
        return error_hint(&invocation->error, "name a recipe, or write a first one with `tare init`");
    }
    script_set_directory(script, path ? path_directory(invocation->arena, path) : ".");
    return path ? recipe_load(invocation->arena, path, lua, recipe, &invocation->error)
                : recipe_from_tree(invocation->arena, invocation->recipe, lua, recipe, &invocation->error);
}

const Value *read_typed(Invocation *invocation, const char *flag, const char *text, const char *openers) {
    Arena *arena = invocation->arena;
    if (!*text) return value_text(arena, text);
    if (!strchr(openers, *text) || !text_ends(text, *text == '[' ? "]" : "}"))
        return value_word(arena, text, strlen(text));
    Source *source = arena_allocate(arena, sizeof *source);
    *source = (Source){flag, text, strlen(text)};
    return yaml_read(arena, source, &(Budget){0}, &invocation->error);
}

const Value *read_request(Invocation *invocation, const Recipe *recipe, const Value *patterns) {
    Arena *arena = invocation->arena;
    Value *request = value_map(arena), *settings = value_map(arena), *vars = flag_pairs(invocation, "set");
    for (const Flag *flag = SETTING_FLAGS; flag->name; flag++) {
        if (!flag_text(invocation, flag->name)) continue;
        value_put_text(settings, flag->name, flag_text(invocation, flag->name));
        /* The plan checks these too, but could not name the flag. */
        if (shape_check(arena, &SETTINGS_SHAPE, settings, "", &invocation->error)) continue;
        error_prefix(&invocation->error, "--%s: ", flag->name);
        return NULL;
    }
    for (size_t i = 0; i < vars->length; i++) {
        bool is_list = value_is(value_get(value_get(recipe->tree, "vars"), value_key_at(vars, i)->text), VALUE_LIST);
        const Value *typed = read_typed(invocation, "--set", value_at(vars, i)->text, is_list ? "[" : "");
        if (!typed) return NULL;
        value_set(vars, value_key_at(vars, i), typed);
    }
    if (flag_text(invocation, "fail-on")) {
        Value *compare = value_map(arena);
        value_put_text(compare, "fail_on", flag_text(invocation, "fail-on"));
        value_put(settings, "compare", compare);
    }
    for (const char *const *name = (const char *const[]){"against", "at", "shard", NULL}; *name; name++)
        if (flag_text(invocation, *name)) value_put_text(request, *name, flag_text(invocation, *name));
    if (flag_text(invocation, "baseline")) value_put_text(request, "baseline", flag_text(invocation, "baseline"));
    if (vars->length) value_put(settings, "vars", vars);
    value_put(request, "patterns", patterns ? patterns : value_list(arena));
    for (const char *const *name = (const char *const[]){"exclude", "where", "hardware", NULL}; *name; name++)
        value_put(request, *name, flag_list(invocation, *name));
    value_put(request, "settings", settings);
    return request;
}

bool build_plan(Invocation *invocation, const Recipe *recipe, const Value *patterns, Plan *plan) {
    const Value *request = read_request(invocation, recipe, patterns);
    PlanExtensions lua = script_plan_extensions(invocation_script(invocation));
    return request && plan_build(invocation->arena, recipe, request, &lua, plan, &invocation->error);
}

bool provide_plan(Invocation *invocation, Plan *plan, Run *run, bool is_for_discovery) {
    if (is_for_discovery && !plan->waiting->length) return true;
    Script *script = invocation_script(invocation);
    PlanExtensions lua = script_plan_extensions(script);
    Provision job = {
        invocation->arena, plan, run, script_engine_extensions(script), progress_show, flag_text(invocation, "offline"),
        is_for_discovery};
    bool ok = provision(&job, &invocation->error);
    progress_clear();
    return ok && plan_finish(invocation->arena, &lua, plan, &invocation->error);
}
