/* Which cases are held against each other, and how many trials each is to have. */
#include <string.h>

#include "base/text.h"
#include "model/case.h"
#include "model/run.h"
#include "plan/internal.h"
#include "recipe/schema.h"

enum { LEAST_TRIALS = 10, MOST_TRIALS = 320, BUDGET_SECONDS = 60 };
/* With fewer, ranks can be sure among more comparisons, and there is little to save. */
enum { FEWEST_PAIRS_FOR_BETS = 20 };
#define PRECISION 0.01

/* Where the recipe has that key of `compare`, for an error to point at. */
static const Value *place_of_rule(const Settings *settings, const char *key) {
    return value_get(value_get(settings->rules->written, "compare"), key);
}

static void add_variant(Planner *planner, const char *name, const Value *level, const Value *overrides) {
    Plan *plan = planner->plan;
    *ARENA_APPEND(planner->arena, plan->variants, plan->variant_count) =
        (Variant){.name = name,
                  .ref = value_get_text(level, "ref"),
                  .overrides = level ? recipe_merge(planner->arena, level, overrides) : overrides};
}

bool plan_read_variants(Planner *planner, const Value *overrides) {
    const Value *given = value_get(planner->plan->recipe.tree, "variants");
    const char *against = planner->plan->request.against, *at = planner->plan->request.at;
    if (at && (against ? text_equal(at, against) : text_equal(at, COPY_OF_WORKING_TREE)))
        return fail_input(planner->error, "--at %s needs --against, with another revision", at);
    if (against && value_count(given))
        return fail_at(planner->error, given,
                       "--against and bisect make variants of their own, but the recipe has some");
    if (value_count(given) == 1) return fail_at(planner->error, given, "`variants` needs a control and another");
    for (size_t i = 0; i < value_count(given); i++)
        add_variant(planner, value_key_at(given, i)->text, value_at(given, i), overrides);
    if (against) add_variant(planner, against, NULL, overrides);
    if (against) add_variant(planner, at && !text_equal(at, COPY_OF_WORKING_TREE) ? at : WORKING_TREE, NULL, overrides);
    else if (!value_count(given)) add_variant(planner, NULL, NULL, overrides);
    if (against) planner->plan->variants[0].ref = against;
    for (size_t i = 0; at && i < planner->plan->variant_count; i++)
        if (!planner->plan->variants[i].ref) planner->plan->variants[i].ref = at;
    return true;
}

static bool check_control_variant(Planner *planner, const Settings *settings) {
    const Plan *plan = planner->plan;
    const char *control = settings->rules->compare.control;
    const Value *place = place_of_rule(settings, "control");
    if (plan->request.against)
        return fail_at(planner->error, place, "under --against the revision is the control, so `control` has no place");
    if (!settings->variant->name)
        return fail_at(planner->error, place, "`control` names a variant or a value of `by`, and there is neither");
    const Value *variants = value_get(plan->recipe.tree, "variants");
    if (value_get(variants, control)) return true;
    fail_at(planner->error, place, "the control \"%s\" is not among the variants", control);
    return error_suggest_key(planner->error, control, variants);
}

static bool check_sides(Planner *planner, const Method *method) {
    const Settings *settings = &method->settings;
    const char *by = settings->rules->compare.by;
    if (!by) return !settings->rules->compare.control || check_control_variant(planner, settings);
    const Value *place = place_of_rule(settings, "by");
    if (settings->variant->name)
        return fail_at(planner->error, place, "cases can be compared by variant or by \"%s\", not by both", by);
    if (value_get(method->parameter_names, by) || text_equal(by, "method")) return true;
    fail_at(planner->error, place, "method \"%s\" has no parameter \"%s\" to compare by", method->name, by);
    return error_suggest_key(planner->error, by, method->parameter_names);
}

bool plan_settle_trials(Planner *planner, Method *method) {
    Settings *settings = &method->settings;
    const Value *given = settings->given_trials;
    bool is_compared = settings->variant->name || settings->rules->compare.by;
    int fixed = value_is(given, VALUE_NUMBER) ? (int)given->number : given || is_compared ? 0 : FIXED_TRIALS;
    int least = (int)value_get_number(given, "min", LEAST_TRIALS);
    int most = (int)value_get_number(given, "max", least > MOST_TRIALS ? least : MOST_TRIALS);
    if (least > most && value_get(given, "min")) return fail_at(planner->error, given, "the min is above the max");
    if (fixed > TREE_MAX_TRIALS || least > TREE_MAX_TRIALS)
        return fail_at(planner->error, given, "the trials are past the limit of 10,000,000 for one case");
    settings->trials =
        fixed ? (Trials){fixed, fixed, 0, 0}
              : (Trials){least < most ? least : most, most,
                         fraction_of_percentage(value_get(given, "precision"), PRECISION),
                         value_get(given, "budget") ? value_get_number(given, "budget", 0) : BUDGET_SECONDS};
    return check_sides(planner, method);
}

/* What tells a case from the other sides of its comparison. NULL if it is not compared. */
static const char *side_of(Arena *arena, const PlannedCase *planned) {
    const Method *method = planned->method;
    const char *by = method->settings.rules->compare.by;
    if (!by) return method->settings.variant->name;
    if (value_get(planned->params, by)) return value_to_text(arena, value_get(planned->params, by));
    return text_equal(by, "method") ? method->name : NULL;
}

typedef struct {
    PlannedCase *sides;
    size_t count;
} Group;

/* Moves the control to the front. False if the selection has left it out. */
static bool lead_with_control(const Plan *plan, Group *group) {
    const char *wanted = group->sides->method->settings.rules->compare.control;
    if (!wanted) wanted = plan->variants->name;
    if (!wanted) wanted = group->sides->side;
    size_t at = 0;
    while (at < group->count && !text_equal(group->sides[at].side, wanted)) at++;
    if (at == group->count) return false;
    PlannedCase control = group->sides[at];
    memmove(group->sides + 1, group->sides, at * sizeof control);
    group->sides[0] = control;
    return true;
}

/* A bound on a time that is never taken would fail every trial, but only after all of them had run. */
static bool check_duet_has_figures(Planner *planner, const Method *method) {
    static const char *const lacking[] = {WALL_TIME, USER_TIME, SYSTEM_TIME, METHOD_TIME, NULL};
    Checks checks = method->settings.rules->checks;
    for (const Check *check = checks.items; check < checks.items + checks.count; check++) {
        if (text_index(check->metric, lacking) < 0) continue;
        fail_at(planner->error, check->max ? check->max : method->place, "a duet has no %s to check", check->metric);
        return error_hint(planner->error, "its one time is " DUET_TIME);
    }
    return true;
}

static bool check_group(Planner *planner, const Group *group, bool has_control) {
    const Settings *first = &group->sides->method->settings;
    const CompareRules *compare = &first->rules->compare;
    if (compare->by && compare->control && !has_control && group->count > 1)
        return fail_at(planner->error, place_of_rule(first, "control"),
                       "the control \"%s\" is not among the cases that run beside %s", compare->control,
                       group->sides->id);
    for (const PlannedCase *side = group->sides; side < group->sides + group->count; side++) {
        const Trials *own = &side->method->settings.trials;
        if (own->least != first->trials.least || own->most != first->trials.most)
            return fail_at(planner->error, side->method->place,
                           "%s and %s run in pairs, so they need the same `trials`", group->sides->id, side->id);
        if (side->method->settings.rules->compare.is_duet != compare->is_duet)
            return fail_at(planner->error, side->method->place,
                           "%s and %s are compared, so both or neither must have `duet`", group->sides->id, side->id);
        if (!has_control || !compare->is_duet) continue;
        if (!check_duet_has_figures(planner, side->method)) return false;
        const Settings *settings = &side->method->settings;
        if (service_is_exclusive(settings) || (compare->by && side->method->service_params->length))
            return fail_at(planner->error, settings->service,
                           "a duet runs its sides at once, and their services take turns");
    }
    return true;
}

static bool check_something_is_compared(Planner *planner) {
    const Plan *plan = planner->plan;
    const Value *asked = value_get(plan->request.settings, "compare");
    if (plan->treatment_count || plan->waiting->length) return true;
    if (value_get(asked, "duet")) {
        fail_input(planner->error, "--duet: this run has no sides to run together");
        return error_hint(planner->error,
                          "give two commands or --against REV, or `variants` or `compare: {by: PARAM}` in the recipe");
    }
    if (plan->request.baseline || !value_get(asked, "fail_on")) return true;
    fail_input(planner->error, "--fail-on: this run compares nothing");
    return error_hint(planner->error,
                      "give --against REV or --baseline RUN, or `variants` or `compare: {by: PARAM}` in the recipe");
}

bool plan_pair_cases(Planner *planner) {
    Arena *arena = planner->arena;
    Plan *plan = planner->plan;
    Value *positions = value_map(arena);
    Group *groups = arena_allocate(arena, plan->case_count * sizeof *groups);
    size_t group_count = 0;
    for (size_t i = 0; i < plan->case_count; i++) {
        PlannedCase *planned = &plan->cases[i];
        const Method *method = planned->method;
        planned->side = side_of(arena, planned);
        const char *key = NULL;
        if (planned->side)
            key = case_group_key(arena, method->owner->name, method->name, planned->params,
                                 method->settings.rules->compare.by);
        const Value *known = key ? value_get(positions, key) : NULL;
        if (key && !known) value_put_number(positions, key, (double)group_count);
        Group *group = &groups[known ? (size_t)known->number : group_count++];
        *ARENA_APPEND(arena, group->sides, group->count) = plan->cases[i];
    }
    PlannedCase *next = plan->cases;
    for (Group *group = groups; group < groups + group_count && group->sides; group++) {
        bool is_compared = group->count > 1 && lead_with_control(plan, group);
        if (!check_group(planner, group, is_compared)) return false;
        plan->treatment_count += is_compared ? group->count - 1 : 0;
        for (size_t i = 0; i < group->count; i++, next++) {
            *next = group->sides[i];
            next->group = next->turn = (size_t)(group - groups);
            next->side_count = is_compared ? group->count : 1;
            next->is_control = is_compared && !i;
        }
    }
    return check_something_is_compared(planner);
}

bool planned_is_duet(const PlannedCase *planned) {
    return planned->side_count > 1 && planned->method->settings.rules->compare.is_duet;
}

Pairing plan_pairing(const Plan *plan, const PlannedCase *planned, size_t device_count) {
    if (planned->side_count == 1) return (Pairing){0};
    const Trials *trials = &planned->method->settings.trials;
    return (Pairing){.side = planned->side,
                     .is_control = planned->is_control,
                     .is_new = planned->is_new,
                     .is_duet = planned_is_duet(planned),
                     .is_sequential = trials->least < trials->most && trials->most >= FEWEST_PAIRS_FOR_BETS,
                     .treatments = plan->treatment_count * device_count,
                     .least = (size_t)trials->least,
                     .most = (size_t)trials->most};
}

/* The order of a Lua recipe's keys is only guessed from its text. */
static bool is_lua_table(const Value *map) {
    const Value *key = value_key_at(map, 0);
    return key->is_unordered || (key->source && source_is_lua(key->source));
}

const char *plan_control_warning(Arena *arena, const Plan *plan) {
    const Value *variants = value_get(plan->recipe.tree, "variants");
    if (!value_count(variants) || !is_lua_table(variants)) return NULL;
    for (size_t i = 0; i < plan->case_count; i++) {
        const PlannedCase *planned = &plan->cases[i];
        if (planned->is_control && !planned->method->settings.rules->compare.control)
            return arena_format(arena,
                                "the variants are a Lua table, which has no order of its own, and \"%s\" is taken as "
                                "the control; name the control in `compare.control`",
                                planned->side);
    }
    return NULL;
}

const char *plan_root(const Plan *plan, const Settings *settings) {
    return settings->variant->root ? settings->variant->root : plan->recipe.directory;
}
