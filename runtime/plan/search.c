/* A search is planned as one case, whose tries are added as the run goes. */
#include "plan/internal.h"

static const char *const CHECK_KEYS[] = {"checks", "warn"};

/* The search's own case has one trial with one figure, so only the rules for that figure apply to it. */
static const Rules *rules_of_search(Arena *arena, const Rules *given, const Value *param) {
    Value *written = value_map(arena), *compare = value_overlay(arena, value_get(given->written, "compare"), NULL);
    value_put(written, "compare", value_without(arena, value_without(arena, compare, "metrics"), "duet"));
    value_put(written, "gate", value_flag(arena, given->gates));
    value_put(written, "search", param);
    for (size_t i = 0; i < COUNT_OF(CHECK_KEYS); i++) {
        const Value *check = value_get(value_get(given->written, CHECK_KEYS[i]), SEARCH_BEST);
        Value *checks = value_map(arena);
        value_put(checks, SEARCH_BEST, check);
        if (check) value_put(written, CHECK_KEYS[i], checks);
    }
    return rules_from_value(arena, written);
}

static const Rules *rules_of_tries(Arena *arena, const Rules *given, const Value *param) {
    Value *written = value_without(arena, given->written, "compare");
    value_put(written, "gate", value_flag(arena, false));
    value_put(written, "try", param);
    for (size_t i = 0; i < COUNT_OF(CHECK_KEYS); i++)
        if (value_get(written, CHECK_KEYS[i]))
            value_put(written, CHECK_KEYS[i], value_without(arena, value_get(written, CHECK_KEYS[i]), SEARCH_BEST));
    return rules_from_value(arena, written);
}

static bool check_rules_of_search(const Rules *rules, const Value *param, Error *error) {
    if (rules->expects_failure) return fail_at(error, param, "a search cannot have `expect: fail`");
    const Checks all[] = {rules->checks, rules->warnings};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        for (const Check *check = all[i].items; check < all[i].items + all[i].count; check++)
            if (check->against) return fail_at(error, check->against, "a search cannot be held to a golden run");
    }
    return true;
}

bool plan_settle_search(Planner *planner, Method *method) {
    if (!value_count(method->settings.search)) return true;
    const Value *param = value_key_at(method->settings.search, 0);
    if (value_get(method->parameter_names, param->text))
        return fail_at(planner->error, param, "\"%s\" is searched, and is also in the matrix", param->text);
    const Rules *given = method->settings.rules;
    if (!check_rules_of_search(given, param, planner->error)) return false;

    Method *tried = arena_allocate(planner->arena, sizeof *tried);
    *tried = *method;
    tried->settings.rules = rules_of_tries(planner->arena, given, param);
    /* A try is compared with nothing, so it has a plain case's trials even where there are variants. */
    if (!method->settings.given_trials) tried->settings.trials = (Trials){FIXED_TRIALS, FIXED_TRIALS, 0, 0};
    tried->settings.profiles = false;
    method->tried = tried;
    method->settings.rules = rules_of_search(planner->arena, given, param);
    method->settings.trials = (Trials){1, 1, 0, 0};
    method->settings.warmup = method->settings.retries = 0;
    method->settings.metric_count = 0;
    method->settings.profiles = false;
    return true;
}

PlannedCase planned_try(Arena *arena, const PlannedCase *search, double value) {
    const Method *tried = search->method->tried;
    Value *params = value_overlay(arena, search->params, NULL);
    value_put_number(params, tried->settings.rules->tried, value);
    return (PlannedCase){.method = tried,
                         .id = case_id(arena, tried->owner->name, tried->name, params),
                         .params = params,
                         .group = search->group,
                         .side_count = 1};
}

PlannedCase planned_first_run(Arena *arena, const PlannedCase *planned) {
    if (!planned->method->tried) return *planned;
    return planned_try(arena, planned, value_get_number(value_at(planned->method->settings.search, 0), "from", 0));
}
