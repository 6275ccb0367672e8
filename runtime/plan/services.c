/* A service that uses parameters starts once for each of their values. */
#include <string.h>

#include "base/text.h"
#include "plan/internal.h"

bool service_is_exclusive(const Settings *settings) { return value_get_flag(settings->service, "exclusive", false); }

/* By name, as the index in `{{flags[name]}}`, or as part of `{{tare.context}}`. */
static bool mentions(Arena *arena, const Value *tree, const char *param) {
    for (size_t i = 0; i < value_count(tree); i++)
        if (mentions(arena, value_at(tree, i), param)) return true;
    const char *as_index = arena_format(arena, "[%s]", param), *end;
    for (const char *at = value_is(tree, VALUE_TEXT) ? tree->text : ""; (at = strstr(at, "{{")); at++) {
        const char *name = placeholder_at(arena, at, &end);
        if (name && (text_equal(name, param) || text_ends(name, as_index) || text_equal(name, "tare.context")))
            return true;
    }
    return false;
}

void plan_find_service_params(Planner *planner, Method *method) {
    Arena *arena = planner->arena;
    Value *names = value_list(arena);
    method->service_params = names;
    if (!method->settings.service) return;
    const Value *params = value_overlay(arena, method->parameter_names, method->settings.search);
    const Settings *class_settings = &method->owner->settings;
    for (size_t i = 0; i < params->length; i++) {
        const char *name = value_key_at(params, i)->text;
        if (mentions(arena, class_settings->service, name) || mentions(arena, class_settings->env, name) ||
            mentions(arena, class_settings->cwd, name))
            value_push(names, value_key_at(params, i));
    }
}

const Value *planned_service_params(Arena *arena, const PlannedCase *planned) {
    Value *params = value_map(arena);
    const Value *names = planned->method->service_params;
    for (size_t i = 0; i < names->length; i++) {
        const Value *value = value_get(planned->params, value_at(names, i)->text);
        if (value) value_set(params, value_at(names, i), value);
    }
    return params;
}

typedef struct {
    PlannedCase *cases;
    size_t count;
} Stretch;

/* A class's cases stand together already, so the first appearance of each service keeps the classes' order. */
void plan_group_by_service(Planner *planner) {
    Plan *plan = planner->plan;
    bool follows_params = false;
    for (size_t i = 0; i < plan->method_count; i++)
        if (plan->methods[i]->service_params->length) follows_params = true;
    if (!follows_params) return;

    Arena *scratch = arena_new();
    Names keys = names_new(scratch);
    Stretch *stretches = arena_allocate(scratch, plan->case_count * sizeof *stretches);
    for (const PlannedCase *planned = plan->cases; planned < plan->cases + plan->case_count; planned++) {
        const char *key =
            case_key(scratch, NULL, planned->method->owner->name, planned_service_params(scratch, planned));
        Stretch *stretch = &stretches[names_add(keys, key)];
        *ARENA_APPEND(scratch, stretch->cases, stretch->count) = *planned;
    }
    PlannedCase *next = plan->cases;
    for (size_t i = 0; i < names_count(keys); i++)
        for (size_t j = 0; j < stretches[i].count; j++) *next++ = stretches[i].cases[j];
    arena_free(scratch);
}
