/* Which cases are held against each other, and how many trials each is to have. */
#include <string.h>

#include "base/text.h"
#include "model/model.h"
#include "plan/internal.h"
#include "recipe/schema.h"

enum { FIXED_TRIALS = 10, LEAST_TRIALS = 10, MOST_TRIALS = 320, BUDGET_SECONDS = 60 };
#define PRECISION 0.01

static const Value *compare_rule(const Settings *settings, const char *name) {
    return value_get(value_get(settings->rules, "compare"), name);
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
    const char *against = value_get_text(planner->plan->request, "against"),
               *at = value_get_text(planner->plan->request, "at");
    if (at && (!against || text_equal(at, against)))
        return fail_input(planner->error, "--at needs --against, with another revision");
    if (against && value_count(given))
        return fail_at(planner->error, given,
                       "--against and bisect make variants of their own, but the recipe has some");
    if (value_count(given) == 1) return fail_at(planner->error, given, "`variants` needs a control and another");
    for (size_t i = 0; i < value_count(given); i++)
        add_variant(planner, value_key_at(given, i)->text, value_at(given, i), overrides);
    if (against) add_variant(planner, against, NULL, overrides);
    if (!value_count(given)) add_variant(planner, at ? at : against ? WORKING_TREE : NULL, NULL, overrides);
    if (against) {
        planner->plan->variants[0].ref = against;
        planner->plan->variants[1].ref = at;
    }
    return true;
}

static bool check_by(Planner *planner, const Method *method) {
    const Value *by = compare_rule(&method->settings, "by"), *control = compare_rule(&method->settings, "control");
    if (!by) return !control || fail_at(planner->error, control, "`control` is a value of `by`, which is not given");
    if (method->settings.variant->name)
        return fail_at(planner->error, by, "cases can be compared by variant or by \"%s\", not by both", by->text);
    if (value_get(method->parameter_names, by->text) || text_equal(by->text, "method")) return true;
    fail_at(planner->error, by, "method \"%s\" has no parameter \"%s\" to compare by", method->name, by->text);
    return error_suggest_key(planner->error, by->text, method->parameter_names);
}

bool plan_settle_trials(Planner *planner, Method *method) {
    Settings *settings = &method->settings;
    const Value *given = settings->given_trials;
    bool is_compared = settings->variant->name || compare_rule(settings, "by");
    int fixed = value_is(given, VALUE_NUMBER) ? (int)given->number : given || is_compared ? 0 : FIXED_TRIALS;
    int least = (int)value_get_number(given, "min", LEAST_TRIALS);
    int most = (int)value_get_number(given, "max", least > MOST_TRIALS ? least : MOST_TRIALS);
    if (least > most && value_get(given, "min")) return fail_at(planner->error, given, "the min is above the max");
    settings->trials =
        fixed ? (Trials){fixed, fixed, 0, 0}
              : (Trials){least < most ? least : most, most, share_of(value_get(given, "precision"), PRECISION),
                         value_get(given, "budget") ? value_get_number(given, "budget", 0) : BUDGET_SECONDS};
    return check_by(planner, method);
}

/* Names the side that a case is, and gives what it shares with the other sides; NULL if it is not compared. */
static const char *find_side(Arena *arena, PlannedCase *planned) {
    const Method *method = planned->method;
    const Value *by = compare_rule(&method->settings, "by");
    planned->side = method->settings.variant->name;
    if (!by) return planned->side ? planned->id : NULL;
    const Value *own = value_get(planned->params, by->text);
    if (!own && !text_equal(by->text, "method")) return NULL;
    planned->side = own ? value_to_text(arena, own) : method->name;
    Value *others = value_map(arena);
    for (size_t i = 0; i < planned->params->length; i++)
        if (!text_equal(value_key_at(planned->params, i)->text, by->text))
            value_set(others, value_key_at(planned->params, i), value_at(planned->params, i));
    return case_key(arena,
                    &(Case){.class_name = method->owner->name, .method = own ? method->name : "", .params = others});
}

typedef struct {
    PlannedCase *sides;
    size_t count;
} Group;

/* Moves the control to the front. False if the selection has left it out. */
static bool lead_with_control(const Plan *plan, Group *group) {
    const Value *named = compare_rule(&group->sides->method->settings, "control");
    const char *wanted = named ? named->text : plan->variants->name ? plan->variants->name : group->sides->side;
    size_t at = 0;
    while (at < group->count && !text_equal(group->sides[at].side, wanted)) at++;
    if (at == group->count) return false;
    PlannedCase control = group->sides[at];
    memmove(group->sides + 1, group->sides, at * sizeof control);
    group->sides[0] = control;
    return true;
}

static bool check_group(Planner *planner, const Group *group, bool has_control) {
    const Settings *first = &group->sides->method->settings;
    const Value *control = compare_rule(first, "control");
    if (control && !has_control && group->count > 1)
        return fail_at(planner->error, control, "the control \"%s\" is not among the cases that run beside %s",
                       control->text, group->sides->id);
    for (const PlannedCase *side = group->sides; side < group->sides + group->count; side++) {
        const Trials *own = &side->method->settings.trials;
        if (own->least != first->trials.least || own->most != first->trials.most)
            return fail_at(planner->error, side->method->place,
                           "%s and %s run in pairs, so they need the same `trials`", group->sides->id, side->id);
    }
    return true;
}

bool plan_pair_cases(Planner *planner) {
    Arena *arena = planner->arena;
    Plan *plan = planner->plan;
    Value *positions = value_map(arena);
    Group *groups = arena_allocate(arena, plan->case_count * sizeof *groups);
    size_t group_count = 0;
    for (size_t i = 0; i < plan->case_count; i++) {
        const char *key = find_side(arena, &plan->cases[i]);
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
    if (value_get(plan->request, "baseline")) return true;
    if (plan->treatment_count || plan->waiting->length || !value_get(value_get(plan->request, "settings"), "compare"))
        return true;
    fail_input(planner->error, "--fail-on: this run compares nothing");
    return error_hint(planner->error,
                      "give --against REV or --baseline RUN, or `variants` or `compare: {by: PARAM}` in the recipe");
}

const Value *plan_case_rules(Arena *arena, const PlannedCase *planned, size_t treatment_count) {
    const Settings *settings = &planned->method->settings;
    if (planned->side_count == 1) return settings->rules;
    Value *rules = value_overlay(arena, settings->rules, NULL), *pairing = value_map(arena);
    value_put_text(pairing, "side", planned->side);
    value_put(pairing, "is_control", value_flag(arena, planned->is_control));
    value_put_number(pairing, "treatments", (double)treatment_count);
    value_put_number(pairing, "least", settings->trials.least);
    value_put_number(pairing, "most", settings->trials.most);
    value_put(rules, "pairing", pairing);
    return rules;
}

const char *variant_label(Arena *arena, const char *name, const char *variant) {
    return variant ? arena_format(arena, "%s (%s)", name, variant) : name;
}

const char *plan_root(const Plan *plan, const Settings *settings) {
    return settings->variant->root ? settings->variant->root : plan->recipe.directory;
}
