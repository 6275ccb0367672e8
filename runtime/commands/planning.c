#include "commands/planning.h"

#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"
#include "commands/control_recipe.h"
#include "commands/gate_flags.h"
#include "commands/progress.h"
#include "engine/provision.h"
#include "recipe/schema.h"

const Flag SELECTION_FLAGS[] = {
    {"where", 0, TAKES_PAIR, "PARAM=VALUE", "only cases with this parameter; repeat it for several values"},
    {"param", 0, TAKES_PAIR, "PARAM=A,B", "give a parameter of the matrix these values in place of its own"},
    {"exclude", 0, TAKES_VALUE, "PATTERN", "leave these cases out"},
    {"shard", 0, TAKES_VALUE, "I/N", "only the Ith of N parts, from 1; `import` joins their results"},
    {"set", 0, TAKES_PAIR, "VAR=VALUE", "change a var; for a list, write VAR='[a, b]'"},
    {0},
};

const Flag SETTING_FLAGS[] = {
    {"trials", 0, TAKES_VALUE, "N|auto", "measured runs of each case (default: 10; auto where cases are compared)"},
    {"warmup", 'w', TAKES_VALUE, "N", "unmeasured runs before them (default: 0)"},
    {"timeout", 0, TAKES_VALUE, "DURATION", "end a trial that takes longer, as in 30s or 5min"},
    {"output", 0, TAKES_VALUE, "keep|discard|auto", "whether to keep what trials print"},
    {"wrap", 0, TAKES_WORDS, "WORDS", "put these before each timed command, as in 'numactl -N0'"},
    {"measure", 0, TAKES_VALUE, "NAME", "switch this instrument on; may be repeated"},
    {0},
};

const Flag MEASURING_FLAGS[] = {
    {"duet", 0, TAKES_NOTHING, NULL, "run the sides at once on one CPU, and judge their CPU times"},
    {"profile", 0, TAKES_NOTHING, NULL, "run further trials under a profiler, and name the functions that changed"},
    {"profiler", 0, TAKES_VALUE, "NAME", "the same with perf, callgrind, py-spy or torch"},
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
    const CommandExtensions *lua = &invocation->lua;
    if (!path && invocation->recipe) {
        lua->set_directory(lua->context, ".");
        return recipe_from_tree(invocation->arena, invocation->recipe, lua->recipe, recipe, &invocation->error);
    }
    if (!path) path = default_recipe();
    if (!path) {
        fail_input(&invocation->error, "there is no tare.yaml here");
        return error_hint(&invocation->error, "name a recipe, or write a first one with `tare init`");
    }
    lua->set_directory(lua->context, path_directory(invocation->arena, path));
    return recipe_load(invocation->arena, path, lua->recipe, recipe, &invocation->error);
}

static bool read_setting_flags(Invocation *invocation, Value *settings) {
    for (const Flag *flag = SETTING_FLAGS; flag->name; flag++) {
        if (!flag_is_given(invocation, flag->name)) continue;
        bool is_list = text_equal(flag->name, "measure");
        value_put(settings, flag->name,
                  is_list ? flag_list(invocation, flag->name) : flag_last(invocation, flag->name));
        /* The plan checks these too, but could not name the flag. */
        if (!shape_check(invocation->arena, &SETTINGS_SHAPE, settings, "", &invocation->error))
            return error_prefix(&invocation->error, "--%s: ", flag->name);
    }
    return true;
}

/* Brackets make a list only where the recipe's own value is one. Elsewhere they are text, as in a regex. */
static bool read_vars(Invocation *invocation, const Recipe *recipe, Value *settings) {
    Value *vars = flag_pairs(invocation, "set");
    for (size_t i = 0; i < vars->length; i++) {
        const Value *name = value_key_at(vars, i);
        bool is_list = value_is(value_get(value_get(recipe->tree, "vars"), name->text), VALUE_LIST);
        const Value *typed = flag_typed_value(invocation, "--set", value_at(vars, i), is_list ? "[" : "");
        if (!typed) return false;
        value_set(vars, name, typed);
    }
    if (vars->length) value_put(settings, "vars", vars);
    return true;
}

/* Each as PARAM=VALUE. A script may give a list of values for one parameter. */
static const Value *read_conditions(Invocation *invocation) {
    Arena *arena = invocation->arena;
    const Value *pairs = flag_list(invocation, "where");
    Value *conditions = value_list(arena);
    for (size_t i = 0; i < pairs->length; i++) {
        const char *name = value_key_at(value_at(pairs, i), 0)->text;
        const Value *wanted = value_at(value_at(pairs, i), 0);
        size_t count = value_is_scalar(wanted) ? 1 : value_count(wanted);
        if (!count) {
            fail_input(&invocation->error, "--where: the list of values for \"%s\" is empty", name);
            return NULL;
        }
        for (size_t j = 0; j < count; j++) {
            const Value *one = value_is_scalar(wanted) ? wanted : value_at(wanted, j);
            value_push_text(conditions, arena_format(arena, "%s=%s", name, value_to_text(arena, one)));
        }
    }
    return conditions;
}

/* Each value is read as YAML would read it. A list may also come in brackets, as for --set, or from a script. */
static bool add_param_values(Invocation *invocation, const char *name, const Value *given, Value *values) {
    const Value *typed = flag_typed_value(invocation, "param", given, "[");
    if (!typed) return false;
    for (size_t i = 0; i < value_count(typed); i++) value_push(values, value_at(typed, i));
    if (value_count(typed)) return true;
    for (const char *word = value_to_text(invocation->arena, typed);; word += strcspn(word, ",") + 1) {
        size_t length = strcspn(word, ",");
        if (!length) return fail_input(&invocation->error, "--param %s: a value is empty", name);
        value_push(values, value_word(invocation->arena, word, length));
        if (!word[length]) return true;
    }
}

static const Value *read_params(Invocation *invocation) {
    Value *params = value_map(invocation->arena);
    const Value *pairs = flag_list(invocation, "param");
    for (size_t i = 0; i < pairs->length; i++) {
        const char *name = value_key_at(value_at(pairs, i), 0)->text;
        if (!value_get(params, name)) value_put(params, name, value_list(invocation->arena));
        if (!add_param_values(invocation, name, value_at(value_at(pairs, i), 0), (Value *)value_get(params, name)))
            return NULL;
    }
    return params;
}

bool read_request(Invocation *invocation, const Recipe *recipe, const Value *patterns, Request *request) {
    Arena *arena = invocation->arena;
    Value *settings = value_map(arena);
    if (!read_setting_flags(invocation, settings) || !read_vars(invocation, recipe, settings)) return false;
    Value *compare = read_comparison_flags(invocation);
    if (!compare) return false;
    if (flag_is_given(invocation, "duet")) value_put(compare, "duet", value_flag(arena, true));
    if (flag_is_given(invocation, "profiler")) value_put(settings, "profiler", flag_last(invocation, "profiler"));
    if (flag_is_given(invocation, "profile") || flag_is_given(invocation, "profiler"))
        value_put(settings, "profile", value_flag(arena, true));
    if (compare->length) value_put(settings, "compare", compare);
    *request = (Request){
        .patterns = patterns ? patterns : value_list(arena),
        .excluded = flag_list(invocation, "exclude"),
        .conditions = read_conditions(invocation),
        .params = read_params(invocation),
        .hardware = flag_list(invocation, "hardware"),
        .against = flag_text(invocation, "against"),
        .at = flag_text(invocation, "at"),
        .shard = flag_text(invocation, "shard"),
        .baseline = flag_text(invocation, "baseline"),
        .settings = settings,
    };
    return request->conditions && request->params;
}

bool build_plan(Invocation *invocation, const Recipe *recipe, const Value *patterns, Plan *plan) {
    Request request;
    return read_request(invocation, recipe, patterns, &request) &&
           plan_build(invocation->arena, recipe, &request, &invocation->lua.plan, plan, &invocation->error);
}

static bool provide(Invocation *invocation, Provision work) {
    work.arena = invocation->arena;
    work.lua = invocation->lua.engine;
    work.progress = progress_show;
    work.is_offline = flag_is_given(invocation, "offline");
    work.rebuilds = flag_is_given(invocation, "rebuild");
    bool ok = provision(&work, &invocation->error);
    progress_clear();
    return ok && plan_finish(invocation->arena, &invocation->lua.plan, work.plan, &invocation->error);
}

bool provide_for_run(Invocation *invocation, Plan *plan, Run *run) {
    if (!provide(invocation, (Provision){.plan = plan, .run = run})) return false;
    if (plan->request.against) consult_control_recipe(invocation, plan, run);
    accept_by_trailers(invocation->arena, plan, run);
    return true;
}

bool provide_for_discovery(Invocation *invocation, Plan *plan) {
    if (!plan->waiting->length) return true;
    Run unstored = run_new(invocation->arena, "");
    return provide(invocation, (Provision){.plan = plan, .run = &unstored, .is_for_discovery = true});
}
