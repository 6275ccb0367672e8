#include <string.h>

#include "base/text.h"
#include "model/case.h"
#include "plan/internal.h"
#include "plan/matrix.h"

typedef struct {
    Planner *planner;
    Value *where;    /* for each parameter, a map of the values wanted */
    Value *met;      /* every PARAM=VALUE that a case has, of the parameters in `where` */
    Value *seen_ids; /* of all cases built, chosen or not, with the last variant that had each */
} Selector;

typedef struct {
    bool is_wanted, is_unwanted; /* all its cases */
    bool is_built;
} Choice;

static void read_where(Selector *selector, const Value *conditions) {
    Arena *arena = selector->planner->arena;
    for (size_t i = 0; i < value_count(conditions); i++) {
        const char *condition = value_at(conditions, i)->text;
        const char *name = arena_bytes(arena, condition, strcspn(condition, "="));
        if (!value_get(selector->where, name)) value_put(selector->where, name, value_map(arena));
        value_put((Value *)value_get(selector->where, name), condition, NULL);
    }
}

static bool passes_where(Selector *selector, const Value *params) {
    Arena *arena = selector->planner->arena;
    bool passes = true;
    for (size_t i = 0; i < selector->where->length; i++) {
        const char *name = value_key_at(selector->where, i)->text;
        const Value *value = value_get(params, name);
        const char *condition = value ? arena_format(arena, "%s=%s", name, value_to_text(arena, value)) : NULL;
        if (condition && !value_get(selector->met, condition)) value_put(selector->met, condition, NULL);
        passes &= condition && value_get(value_at(selector->where, i), condition);
    }
    return passes;
}

static bool add_cases(Selector *selector, const Method *method, Choice choice) {
    Planner *planner = selector->planner;
    Plan *plan = planner->plan;
    const Value *sets = matrix_build(planner->arena, &method->settings, planner->error);
    if (!sets) return false;
    bool is_checked = false;
    double variant = (double)(method->settings.variant - plan->variants);
    for (size_t i = 0; i < sets->length; i++) {
        const Value *params = value_at(sets, i);
        const char *id = case_id(planner->arena, method->owner->name, method->name, params);
        if (value_get_number(selector->seen_ids, id, -1) == variant)
            return fail_at(planner->error, method->place, "two cases would have the id %s", id);
        value_put_number(selector->seen_ids, id, variant);
        bool is_wanted = patterns_match_id(planner->wanted, id) || choice.is_wanted;
        bool is_unwanted = patterns_match_id(planner->unwanted, id) || choice.is_unwanted;
        if (!is_wanted || !passes_where(selector, params) || is_unwanted) continue;
        bool has_all_parameters = params->length == method->parameter_names->length;
        if (!(is_checked && has_all_parameters) && !plan_check_method(planner, method, params, true))
            return error_prefix(planner->error, "%s: ", id);
        is_checked = !value_get(planner->used_names, PLACEHOLDER_INDEXED);
        *ARENA_APPEND(planner->arena, plan->cases, plan->case_count) =
            (PlannedCase){.method = method, .id = id, .params = params};
    }
    return true;
}

static bool refuse_pattern(const Selector *selector, const Value *pattern) {
    const Planner *planner = selector->planner;
    const Value *classes = value_get(planner->plan->recipe.tree, "benchmarks");
    const char *text = pattern->text, *filter = strstr(text, "filter:");
    fail_at(planner->error, pattern, "the pattern \"%s\" selects nothing", text);
    /* A part of a name, as the name of a Go benchmark without its sub-benchmarks, needs a filter. */
    const char *part = strchr(text, '.') ? strchr(text, '.') + 1 : text;
    for (size_t i = 0; !filter && *part && i < planner->plan->method_count; i++) {
        const Method *method = planner->plan->methods[i];
        if (strstr(method->name, part) && !text_equal(method->name, part))
            return error_hint(planner->error,
                              "a pattern is a whole name, such as \"%s.%s\"; 'filter:%s' selects by a part of one",
                              method->owner->name, method->name, part);
    }
    Nearest nearest = {.wanted = filter ? arena_format(planner->arena, "%.*s%s", (int)(filter - text), text, filter + 7)
                                        : text};
    for (size_t i = 0; i < classes->length; i++) nearest_offer(&nearest, value_key_at(classes, i)->text);
    for (size_t i = 0; i < planner->plan->method_count; i++) {
        const Method *method = planner->plan->methods[i];
        nearest_offer(&nearest, case_id(planner->arena, method->owner->name, method->name, NULL));
    }
    for (size_t i = 0; !filter && strchr(text, '[') && i < selector->seen_ids->length; i++)
        nearest_offer(&nearest, value_key_at(selector->seen_ids, i)->text);
    return nearest_hint(&nearest, planner->error);
}

static bool check_all_used(const Selector *selector) {
    const Planner *planner = selector->planner;
    const Value *unused = patterns_first_unused(planner->wanted), *conditions = planner->plan->request.conditions;
    if (unused || (unused = patterns_first_unused(planner->unwanted))) return refuse_pattern(selector, unused);
    if (planner->plan->waiting->length) return true; /* their cases are still to come */
    for (size_t i = 0; i < value_count(conditions); i++) {
        const char *condition = value_at(conditions, i)->text;
        if (value_get(selector->met, condition)) continue;
        fail_input(planner->error, "--where %s selects nothing", condition);
        if (selector->met->length) return error_suggest_key(planner->error, condition, selector->met);
        Value *names = value_map(planner->arena);
        for (size_t j = 0; j < planner->plan->method_count; j++) {
            const Value *own = planner->plan->methods[j]->parameter_names;
            for (size_t k = 0; k < own->length; k++) value_set(names, value_key_at(own, k), own);
        }
        return error_suggest_key(planner->error, arena_bytes(planner->arena, condition, strcspn(condition, "=")),
                                 names);
    }
    return planner->plan->case_count ||
           fail_input(planner->error, "no case is left to run, once the exclusions are taken away");
}

static bool choose_method(Planner *planner, const Method *method, Choice *choice) {
    const char *class_name = method->owner->name, *id = case_id(planner->arena, class_name, method->name, NULL);
    if (!patterns_match_method(planner->wanted, class_name, method->name, &choice->is_wanted, planner->error) ||
        !patterns_match_method(planner->unwanted, class_name, method->name, &choice->is_unwanted, planner->error))
        return false;
    choice->is_wanted |= !patterns_count(planner->wanted);
    choice->is_built =
        choice->is_wanted || patterns_name_cases(planner->wanted, id) || patterns_name_cases(planner->unwanted, id);
    return true;
}

bool plan_select_cases(Planner *planner) {
    Arena *arena = planner->arena;
    const Plan *plan = planner->plan;
    Choice *choices = arena_allocate(arena, plan->method_count * sizeof *choices);
    double count = 0;
    for (size_t i = 0; i < plan->method_count; i++) {
        if (!choose_method(planner, plan->methods[i], &choices[i])) return false;
        count += choices[i].is_built ? matrix_size(&plan->methods[i]->settings) : 0;
        if (count > PLAN_MAX_CASES)
            return fail_at(planner->error, plan->methods[i]->place,
                           "this method brings the run to %.7g cases, past the limit of 100,000", count);
    }
    Selector selector = {planner, value_map(arena), value_map(arena), value_map(arena)};
    read_where(&selector, plan->request.conditions);
    for (size_t i = 0; i < plan->method_count; i++)
        if (choices[i].is_built && !add_cases(&selector, plan->methods[i], choices[i])) return false;
    return check_all_used(&selector);
}
