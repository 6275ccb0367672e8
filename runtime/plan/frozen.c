#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "plan/internal.h"
#include "recipe/schema.h"

enum { FROZEN_FORMAT = 1 };

/* Enough of a hash to notice a change, and too little to give a secret away. */
static Value *mark_variables(Arena *arena, const Plan *plan) {
    Value *marks = value_map(arena);
    for (size_t i = 0; i < plan->placeholders->length; i++) {
        const char *name = value_key_at(plan->placeholders, i)->text;
        const char *text = text_starts(name, "env.") ? getenv(name + strlen("env.")) : NULL;
        if (text) value_put_number(marks, name, (double)(text_hash(text, strlen(text)) % 4093));
    }
    return marks;
}

char *plan_freeze(Arena *arena, const Plan *plan) {
    Value *frozen = value_map(arena);
    value_put_number(frozen, "format", FROZEN_FORMAT);
    value_put_text(frozen, "path", plan->recipe.path);
    value_put_text(frozen, "directory", plan->recipe.directory);
    value_put(frozen, "recipe", plan->recipe.tree);
    value_put(frozen, "request", plan->request);
    value_put(frozen, "discovered", plan->discovered);
    value_put(frozen, "variables", mark_variables(arena, plan));
    return json_text(arena, value_spelt(arena, frozen));
}

bool plan_thaw(Arena *arena, const char *frozen, const PlanExtensions *lua, Plan *plan, Error *error) {
    const Value *parts = json_parse(arena, frozen, strlen(frozen), error);
    if (!parts || value_get_number(parts, "format", 0) != FROZEN_FORMAT || !value_get(parts, "recipe"))
        return fail_input(error, "the run's plan is damaged, or is from a newer tare");
    const Value *tree = shape_check(arena, &RECIPE_SHAPE, value_get(parts, "recipe"), "the stored recipe", error);
    *plan = (Plan){
        .recipe = {tree, value_get_text(parts, "path"), value_get_text(parts, "directory")},
        .request = value_get(parts, "request"),
        .discovered = value_overlay(arena, value_get(parts, "discovered"), NULL),
    };
    if (!tree || !plan_complete(arena, lua, plan, error)) return false;
    const Value *marks = mark_variables(arena, plan);
    for (size_t i = 0; i < marks->length; i++)
        if (value_get_number(value_get(parts, "variables"), value_key_at(marks, i)->text, -1) !=
            value_at(marks, i)->number)
            plan->changed_variable = value_key_at(marks, i)->text;
    return true;
}

static bool is_same(Arena *arena, const Value *left, const Value *right) {
    return !strcmp(json_text(arena, value_spelt(arena, left)), json_text(arena, value_spelt(arena, right)));
}

/* The first key of `given` under which `stored` has something else. */
static const Value *first_change(Arena *arena, const Value *stored, const Value *given) {
    for (size_t i = 0; i < value_count(given); i++) {
        const Value *key = value_key_at(given, i);
        if (strcmp(key->text, "reporters") != 0 && !is_same(arena, value_get(stored, key->text), value_at(given, i)))
            return key;
    }
    return NULL;
}

bool plan_check_unchanged(Arena *arena, const Plan *plan, const Recipe *recipe, const Value *request, Error *error) {
    const Value *key = first_change(arena, plan->recipe.tree, recipe->tree);
    if (key || (key = first_change(arena, recipe->tree, plan->recipe.tree))) {
        fail_at(error, key, "the recipe has changed under \"%s\" since the run began, so the run cannot be resumed",
                key->text);
        return error_hint(error, "undo the change, or start a new run without --resume");
    }
    for (size_t i = 0; i < value_count(request); i++) {
        const Value *given = value_at(request, i), *stored = value_get(plan->request, value_key_at(request, i)->text);
        key = given->kind == VALUE_MAP                          ? first_change(arena, stored, given)
              : given->length && !is_same(arena, stored, given) ? value_key_at(request, i)
                                                                : NULL;
        if (!key) continue;
        fail_input(error, "the run began with other %s than the command line gives", key->text);
        return error_hint(error, "--resume keeps the run's own selection and settings: leave them out");
    }
    return true;
}
