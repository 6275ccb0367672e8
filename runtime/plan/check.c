#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "model/model.h"
#include "plan/internal.h"

typedef struct {
    Planner *planner;
    Scope scope;
    bool is_chosen;
} Checker;

static bool check_text(const Checker *checker, const Value *text) {
    return placeholders_check(&checker->scope, text, checker->is_chosen, checker->planner->used_names,
                              checker->planner->error);
}

static bool check_parsers(const Checker *checker, const Value *parsers) {
    const PlanExtensions *lua = checker->planner->lua;
    Error *error = checker->planner->error;
    for (size_t i = 0; i < value_count(parsers); i++) {
        const Value *parser = value_at(parsers, i),
                    *format = value_is_scalar(parser) ? parser : value_get(parser, "format");
        if (!format) return fail_at(error, parser, "`parse` needs a `format`");
        if (!value_get(checker->scope.facts, "trial"))
            return fail_at(error, parser, "setup and teardown have no trial for `parse` to add to");
        if (!lua->check_parser(lua->context, format->text, checker->scope.arena, error))
            return error_place(error, format);
        if (!check_text(checker, value_get(parser, "file"))) return false;
    }
    return true;
}

static bool check_steps(const Checker *checker, Steps steps) {
    for (size_t i = 0; i < steps.count; i++)
        if (!check_text(checker, steps.items[i].command) || !check_parsers(checker, steps.items[i].parsers))
            return false;
    return true;
}

static bool check_class_hooks(Checker *checker, const Settings *settings) {
    checker->scope = settings_scope(checker->scope.arena, settings, NULL, "", 0, NULL);
    if (check_steps(checker, settings->setup) && check_steps(checker, settings->teardown) &&
        check_text(checker, settings->files) && check_text(checker, settings->service))
        return true;
    if (text_starts(checker->planner->error->hint, "did you mean") ||
        !text_starts(checker->planner->error->message, "unknown"))
        return false;
    return error_hint(
        checker->planner->error,
        "setup and teardown run once for a class, with no parameters or trial; before and after have them");
}

/* A bound's unit can be checked now only where the metric's is known. */
static bool check_bounds(const Settings *settings, const Value *checks, Error *error) {
    for (size_t i = 0; i < value_count(checks); i++) {
        const char *name = value_key_at(checks, i)->text;
        const Metric *metric = settings_metric(settings, name);
        const char *unit = metric && metric->unit      ? metric->unit
                           : !metric_is_built_in(name) ? NULL
                           : text_ends(name, "_time")  ? "s"
                                                       : "B";
        const Value *bounds[] = {value_get(value_at(checks, i), "min"), value_get(value_at(checks, i), "max")};
        double numbers[] = {-INFINITY, INFINITY};
        bool are_known = true;
        for (size_t j = 0; j < COUNT_OF(bounds); j++) {
            are_known &= !bounds[j] || units_parse(bounds[j]->text, unit, &numbers[j]);
            if (are_known || !unit || !bounds[j]) continue;
            fail_at(error, bounds[j], "\"%s\" is in %s, which cannot be compared with %s", name, unit, bounds[j]->text);
            return error_hint(error, "write units in full, as in 200ms, 2GB or 2GiB");
        }
        if (are_known && numbers[0] > numbers[1])
            return fail_at(error, bounds[0], "the min of \"%s\" is above its max", name);
    }
    return true;
}

static bool check_trial(Checker *checker, const Settings *settings, const Value *params) {
    const PlanExtensions *lua = checker->planner->lua;
    Error *error = checker->planner->error;
    checker->scope = settings_scope(checker->scope.arena, settings, params, "", 1, "");
    Checker outside = *checker; /* a variable's own value sees only tare's environment */
    outside.scope.env = NULL;
    bool ok = check_text(&outside, settings->env) && check_steps(checker, settings->run) &&
              check_steps(checker, settings->before) && check_steps(checker, settings->after) &&
              check_text(checker, settings->sent) && check_text(checker, settings->fetched) &&
              check_text(checker, settings->cwd) && check_text(checker, settings->input) &&
              check_parsers(checker, settings->parsers);
    for (size_t i = 0; ok && i < settings->metric_count; i++) {
        const Value *expression = settings->metrics[i].expression;
        ok = check_text(checker, settings->metrics[i].file) &&
             (!expression || lua->check_expression(lua->context, expression, &checker->scope, error) ||
              error_place(error, expression));
    }
    return ok && check_bounds(settings, value_get(settings->rules, "checks"), error) &&
           check_bounds(settings, value_get(settings->rules, "warn"), error);
}

bool plan_check_method(Planner *planner, const Method *method, const Value *params, bool is_chosen) {
    Checker checker = {planner, {.arena = arena_new()}, is_chosen};
    bool ok = check_trial(&checker, &method->settings, params) && check_class_hooks(&checker, &method->owner->settings);
    arena_free(checker.scope.arena);
    return ok;
}
