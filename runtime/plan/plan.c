#include <string.h>

#include "base/text.h"
#include "plan/internal.h"
#include "plan/matrix.h"
#include "recipe/schema.h"

/* `lua: FILE` and `python: CLASS` are short for suites of those names. Gives the suite's name, at its place. */
static const Value *suite_of(Planner *planner, const Value *level, const Scope *scope, Value *options) {
    const Value *file = value_get(level, "lua"), *class_name = value_get(level, "python");
    if (value_get(level, "interpreter")) value_put(options, "interpreter", value_get(level, "interpreter"));
    if (class_name) value_put(options, "class", class_name);
    if (file && placeholders_check(&(Scope){.arena = scope->arena}, file, true, value_map(scope->arena), &(Error){0}))
        value_put_text(options, "file", recipe_find_file(planner->arena, &planner->plan->recipe, file));
    else if (file) value_put(options, "file", file);
    if (!file && !class_name) return value_get(level, "suite");
    Value *name = value_text(planner->arena, file ? "lua" : "python");
    value_copy_place(name, file ? file : class_name);
    return name;
}

/* Whether the class's discovery needs what is not there yet. Only a Lua class is sure not to need the build. */
static bool must_wait(Planner *planner, const Settings *settings, const Scope *scope, const Value *options,
                      bool is_lua) {
    Plan *plan = planner->plan;
    Value *used = value_map(planner->arena);
    Error unused;
    placeholders_check(scope, options, false, used, &unused);
    for (size_t i = 0; i < value_count(settings->env); i++)
        placeholders_check(scope, value_at(settings->env, i), false, used, &unused);
    bool waits = settings->build.count && !is_lua;
    for (size_t i = 0; i < plan->resources->length; i++)
        waits |= value_get(used, value_key_at(plan->resources, i)->text) != NULL;
    if (waits) plan->discovery_needs = value_overlay(planner->arena, plan->discovery_needs, used);
    return waits && !plan->is_provided;
}

/* Sets *found to what the class's suite adds to it, or leaves it NULL if that must wait. */
static bool discover(Planner *planner, const Value *key, const Value *level, const Settings *settings,
                     const Value **found) {
    Arena *arena = planner->arena;
    Error *error = planner->error;
    Scope scope = settings_scope(arena, settings, NULL, "", 0, NULL);
    Value *options = value_overlay(arena, value_get(level, "with"), NULL), *place = value_map(arena);
    const Value *suite = suite_of(planner, level, &scope, options);
    if (!placeholders_check(&scope, options, true, planner->used_names, error)) return false;
    bool waits = must_wait(planner, settings, &scope, options, value_get(level, "lua"));
    if (!waits) value_put_text(place, "directory", planner->plan->recipe.directory);
    if (!waits) value_put(place, "env", scope.env);
    const Value *given =
        planner->lua->expand(planner->lua->context, suite->text, expand_tree(&scope, options), place, arena, error);
    if (given)
        given = shape_check(arena, &CLASS_SHAPE, given,
                            arena_format(arena, "what the suite gave for \"%s\"", key->text), error);
    if (!given) return error_place(error, suite);
    value_put(waits ? planner->plan->waiting : planner->plan->discovered,
              variant_label(arena, key->text, settings->variant->name), given);
    *found = waits ? NULL : given;
    return true;
}

static void note_vars(Planner *planner, const Value *level) {
    const Value *vars = value_get(level, "vars");
    for (size_t i = 0; i < value_count(vars); i++)
        value_set(planner->declared_vars, value_key_at(vars, i), value_at(vars, i));
}

/* The command line is laid over each level again, so that it wins over the nearest too. */
static bool apply_level(Planner *planner, Settings *settings, const Value *level, const Value *overrides) {
    note_vars(planner, level);
    return settings_apply(planner->arena, settings, level, planner->error) &&
           settings_apply(planner->arena, settings, overrides, planner->error);
}

/* --param gives other values to a parameter that the matrix has, and adds none to one that lacks it. */
static void take_chosen_values(Planner *planner, Settings *settings) {
    const Value *chosen = planner->plan->request.params;
    for (size_t i = 0; i < value_count(chosen); i++) {
        if (!value_get(settings->matrix, value_key_at(chosen, i)->text)) continue;
        Value *matrix = value_overlay(planner->arena, settings->matrix, NULL);
        value_put(matrix, value_key_at(chosen, i)->text, value_at(chosen, i));
        settings->matrix = matrix;
    }
}

static bool check_chosen_params(Planner *planner) {
    const Value *chosen = planner->plan->request.params, *axes = NULL;
    for (size_t i = 0; value_count(chosen) && i < planner->plan->method_count; i++)
        axes = value_overlay(planner->arena, axes, planner->plan->methods[i]->settings.matrix);
    for (size_t i = 0; i < value_count(chosen); i++) {
        const char *name = value_key_at(chosen, i)->text;
        if (value_get(axes, name)) continue;
        fail_input(planner->error, "--param %s: no matrix has that parameter", name);
        return error_suggest_key(planner->error, name, axes);
    }
    return true;
}

static bool add_method(Planner *planner, const Class *owner, const Value *key, const Value *methods,
                       const Value *overrides) {
    Arena *arena = planner->arena;
    Error *error = planner->error;
    Plan *plan = planner->plan;
    Method *method = arena_allocate(arena, sizeof *method);
    *method = (Method){.owner = owner, .name = key->text, .place = key, .settings = owner->settings};
    if (!apply_level(planner, &method->settings, value_get(methods, key->text), overrides)) return false;
    if (!method->settings.run.count) {
        const Value *found = value_get(
            value_get(plan->discovered, variant_label(arena, owner->name, owner->settings.variant->name)), "methods");
        fail_at(error, key, found ? "the class has no method \"%s\"" : "method \"%s\" needs `run` or `steps`",
                key->text);
        return error_suggest_key(error, key->text, found);
    }
    take_chosen_values(planner, &method->settings);
    method->parameter_names = matrix_names(arena, &method->settings, error);
    *ARENA_APPEND(arena, plan->methods, plan->method_count) = method;
    if (plan->method_count > PLAN_MAX_CASES)
        return fail_at(error, key, "the recipe is past the limit of 100,000 cases");
    if (!method->parameter_names) return false;
    plan_find_service_params(planner, method);
    return plan_settle_trials(planner, method) && plan_settle_search(planner, method) &&
           plan_check_method(planner, method, method->parameter_names, false);
}

static bool add_class(Planner *planner, const Value *key, const Value *level, const Settings *inherited,
                      const Value *overrides) {
    Arena *arena = planner->arena;
    Error *error = planner->error;
    int suites = !!value_get(level, "lua") + !!value_get(level, "python") + !!value_get(level, "suite");
    if (suites > 1)
        return fail_at(error, key, "class \"%s\" may have only one of `lua`, `python` and `suite`", key->text);
    if (!suites && (value_get(level, "with") || value_get(level, "interpreter")))
        return fail_at(error, key, "class \"%s\" has options, but no `suite` or `python`", key->text);
    const Value *found =
        value_get(planner->plan->discovered, variant_label(arena, key->text, inherited->variant->name));
    if (found && !(found = shape_check(arena, &CLASS_SHAPE, found, key->text, error))) return false;
    if (suites && !found) {
        /* Discovery runs the user's code, which may take long: not for a class that no pattern can reach. */
        bool is_reached = !patterns_count(planner->wanted) || patterns_reach_class(planner->wanted, key->text);
        Settings own = *inherited;
        if (!apply_level(planner, &own, level, overrides) ||
            (is_reached && !discover(planner, key, level, &own, &found)))
            return false;
        if (!found && is_reached) patterns_excuse_class(planner->wanted, key->text);
        if (!found) patterns_excuse_class(planner->unwanted, key->text);
        if (!found) return true;
    }
    level = recipe_merge(arena, found, level);
    const Value *methods = value_get(level, "methods");
    if (!value_count(methods)) return fail_at(error, key, "class \"%s\" has no methods", key->text);

    Class *owner = arena_allocate(arena, sizeof *owner);
    *owner = (Class){key->text, planner->plan->class_count++, *inherited};
    if (!apply_level(planner, &owner->settings, level, overrides)) return false;
    for (size_t i = 0; i < methods->length; i++)
        if (!add_method(planner, owner, value_key_at(methods, i), methods, overrides)) return false;
    return true;
}

static bool check_set_vars(Planner *planner, const Value *set) {
    for (size_t i = 0; i < value_count(set); i++) {
        const char *name = value_key_at(set, i)->text;
        bool is_parameter = false;
        for (size_t j = 0; j < planner->plan->method_count; j++)
            is_parameter |= !!value_get(planner->plan->methods[j]->parameter_names, name);
        if (value_get(planner->declared_vars, name) || (value_get(planner->used_names, name) && !is_parameter))
            continue;
        fail_input(planner->error, "--set %s: the recipe has no such var", name);
        if (is_parameter)
            return error_hint(
                planner->error,
                "it is a parameter of a matrix: choose among its values with --where, or give others with --param");
        return error_suggest_key(planner->error, name, planner->declared_vars);
    }
    return true;
}

static bool read_hardware(Planner *planner, const Value *key, const Value *given, HardwareEntry *entry) {
    Value *options = value_without(planner->arena, value_without(planner->arena, given, "kind"), "spread");
    const Value *kind = value_get(given, "kind");
    *entry = (HardwareEntry){key->text, kind ? kind->text : key->text, options, value_get_flag(given, "spread", false)};
    return planner->lua->check_hardware(planner->lua->context, entry, planner->error) ||
           error_place(planner->error, kind ? kind : key);
}

/* A name that the recipe lacks is taken as a kind with no options. */
static bool choose_hardware(Planner *planner) {
    Plan *plan = planner->plan;
    const Value *entries = value_get(plan->recipe.tree, "hardware"), *names = plan->request.hardware;
    for (size_t i = 0; i < value_count(entries); i++)
        if (!read_hardware(planner, value_key_at(entries, i), value_at(entries, i), &(HardwareEntry){0})) return false;
    Value *chosen = value_map(planner->arena);
    for (size_t i = 0; i < value_count(names); i++) value_put(chosen, value_at(names, i)->text, NULL);
    if (!chosen->length) value_put(chosen, value_count(entries) ? value_key_at(entries, 0)->text : "local", NULL);
    for (size_t i = 0; i < chosen->length; i++) {
        const Value *name = value_key_at(chosen, i);
        if (read_hardware(planner, name, value_get(entries, name->text),
                          ARENA_APPEND(planner->arena, plan->hardware, plan->hardware_count)))
            continue;
        error_prefix(planner->error, "--hardware %s: ", name->text);
        return error_suggest_key(planner->error, name->text, entries);
    }
    return true;
}

/* Checks `data`, `repos` and `build`, and names each resource with a path that stands in for it. */
static bool check_provisions(Planner *planner, const Settings *settings) {
    Arena *arena = planner->arena;
    Plan *plan = planner->plan;
    Scope scope = settings_scope(arena, settings, NULL, "", 0, NULL);
    scope.facts = NULL;
    for (const char *const *sort = (const char *const[]){"data", "repos", NULL}; *sort; sort++) {
        const Value *entries = value_get(plan->recipe.tree, *sort);
        if (!placeholders_check(&scope, entries, false, planner->used_names, planner->error)) return false;
        for (size_t i = 0; i < value_count(entries); i++) {
            const Value *key = value_key_at(entries, i), *entry = value_at(entries, i);
            const char *name = arena_format(arena, "%s.%s", *sort, key->text);
            if (entry->kind == VALUE_MAP && !value_get(entry, "url"))
                return fail_at(planner->error, key, "\"%s\" needs a `url`", key->text);
            if (!value_get(plan->resources, name))
                value_put_text(plan->resources, name,
                               arena_format(arena, "%s/%s", **sort == 'd' ? "DATA" : "REPOS", key->text));
        }
    }
    for (const Variant *variant = plan->variants; variant < plan->variants + plan->variant_count; variant++) {
        scope = settings_scope(arena, &variant->settings, NULL, "", 0, NULL);
        for (size_t i = 0; i < settings->build.count; i++)
            if (!placeholders_check(&scope, settings->build.items[i].command, true, plan->discovery_needs,
                                    planner->error))
                return false;
    }
    planner->used_names = value_overlay(arena, planner->used_names, plan->discovery_needs);
    plan->placeholders = planner->used_names;
    return true;
}

bool plan_complete(Arena *arena, const PlanExtensions *lua, Plan *plan, Error *error) {
    const Value *tree = plan->recipe.tree, *classes = value_get(tree, "benchmarks");
    if (!value_count(classes)) return fail_at(error, tree, "the recipe has no `benchmarks`");
    const Value *patterns = plan->request.patterns, *overrides = plan->request.settings;
    if (overrides && !(overrides = shape_check(arena, &SETTINGS_SHAPE, overrides, "the command line", error)))
        return false;
    Planner planner = {.arena = arena, .plan = plan, .lua = lua, .error = error};
    plan->placeholders = planner.used_names = value_map(arena);
    planner.declared_vars = value_map(arena);
    planner.wanted = patterns_compile(arena, value_count(patterns) ? patterns : value_get(tree, "select"), error);
    planner.unwanted = planner.wanted ? patterns_compile(arena, plan->request.excluded, error) : NULL;
    if (!plan->resources) plan->resources = value_map(arena);
    plan->waiting = value_map(arena);
    plan->discovery_needs = value_map(arena);
    Settings settings = DEFAULT_SETTINGS;
    settings.resources = plan->resources;
    settings.root = plan->recipe.directory;
    if (!planner.unwanted || !apply_level(&planner, &settings, tree, overrides) || !choose_hardware(&planner))
        return false;
    if (!plan->variants && !plan_read_variants(&planner, overrides)) return false;
    for (Variant *variant = plan->variants; variant < plan->variants + plan->variant_count; variant++) {
        variant->settings = settings;
        variant->settings.variant = variant;
        note_vars(&planner, value_at(value_get(tree, "variants"), (size_t)(variant - plan->variants)));
        if (!settings_apply(arena, &variant->settings, variant->overrides, error)) return false;
    }
    if (!check_provisions(&planner, &settings)) return false;
    plan->settings = settings;
    plan->vars = settings.vars;
    for (size_t i = 0; i < classes->length; i++)
        for (const Variant *variant = plan->variants; variant < plan->variants + plan->variant_count; variant++)
            if (!add_class(&planner, value_key_at(classes, i), value_at(classes, i), &variant->settings,
                           variant->overrides))
                return false;
    bool has_all_classes = !plan->waiting->length;
    if (has_all_classes && !(check_set_vars(&planner, value_get(overrides, "vars")) && check_chosen_params(&planner)))
        return false;
    if (!plan_select_cases(&planner)) return false;
    plan_group_by_service(&planner);
    return plan_pair_cases(&planner) && plan_take_shard(&planner);
}

bool plan_build(Arena *arena, const Recipe *recipe, const Request *request, const PlanExtensions *lua, Plan *plan,
                Error *error) {
    *plan = (Plan){.recipe = *recipe, .request = *request, .discovered = value_map(arena)};
    return plan_complete(arena, lua, plan, error);
}

bool plan_finish(Arena *arena, const PlanExtensions *lua, Plan *plan, Error *error) {
    if (!plan->waiting->length) return true;
    *plan = (Plan){.recipe = plan->recipe,
                   .request = plan->request,
                   .discovered = plan->discovered,
                   .resources = plan->resources,
                   .variants = plan->variants,
                   .variant_count = plan->variant_count,
                   .is_provided = true};
    return plan_complete(arena, lua, plan, error);
}

bool plan_survey(Arena *arena, const Recipe *recipe, const Plan *own, const PlanExtensions *lua, Plan *survey,
                 Error *error) {
    Value *settings = value_overlay(arena, own->request.settings, NULL);
    /* These two are refused where nothing is compared, as here. */
    const Value *compare = value_without(arena, value_get(settings, "compare"), "fail_on");
    value_put(settings, "compare", value_without(arena, compare, "duet"));
    *survey = (Plan){.recipe = *recipe,
                     .request = {.settings = settings},
                     .discovered = value_map(arena),
                     .resources = value_overlay(arena, own->resources, NULL),
                     .is_provided = true};
    return plan_complete(arena, lua, survey, error);
}
