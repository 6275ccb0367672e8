/* A service that uses parameters starts once for each of their values. */
#include "plan/internal.h"

bool service_is_exclusive(const Settings *settings) { return value_get_flag(settings->service, "exclusive", false); }

void plan_find_service_params(Planner *planner, Method *method) {
    Arena *arena = planner->arena;
    Value *names = value_list(arena), *used = value_map(arena);
    method->service_params = names;
    if (!method->settings.service) return;
    Value *params = value_overlay(arena, method->parameter_names, NULL);
    const Value *search = method->settings.search;
    if (value_count(search)) value_put_number(params, value_key_at(search, 0)->text, 1);
    /* A mistake in its texts is reported when the method is checked. */
    Scope scope = settings_scope(arena, &method->settings, params, "", 0, NULL);
    placeholders_check(&scope, method->settings.service, false, used, &(Error){0});
    for (size_t i = 0; i < params->length; i++)
        if (value_get(used, value_key_at(params, i)->text)) value_push(names, value_key_at(params, i));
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
