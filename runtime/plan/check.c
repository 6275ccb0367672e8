#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "model/case.h"
#include "plan/internal.h"
#include "plan/shell.h"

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

static bool check_class_texts(const Checker *checker, const Settings *settings) {
    return check_steps(checker, settings->setup) && check_steps(checker, settings->teardown) &&
           check_text(checker, settings->files);
}

static bool check_class_hooks(Checker *checker, const Settings *settings, const Value *params) {
    Arena *arena = checker->scope.arena;
    checker->scope = settings_scope(arena, settings, params, "", 0, NULL);
    if (!check_text(checker, settings->service)) return false;
    checker->scope = settings_scope(arena, settings, NULL, "", 0, NULL);
    if (check_class_texts(checker, settings)) return true;

    /* If the same texts would do within a trial, the mistake is not a misspelling, and needs another hint. */
    Planner quiet = *checker->planner;
    quiet.error = &(Error){0};
    Checker in_trial = {&quiet, settings_scope(arena, settings, params, "", 1, ""), checker->is_chosen};
    if (!check_class_texts(&in_trial, settings)) return false;
    return error_hint(
        checker->planner->error,
        "setup and teardown run once for a class, with no parameters or trial; before and after have them");
}

/* Leaves *number NaN where the bound is absent, or has a unit while the metric's is not known yet. */
static bool read_bound(const Check *check, const Value *bound, const char *unit, double *number, Error *error) {
    if (bound && units_parse(bound->text, unit, number)) return true;
    *number = NAN;
    if (!bound || !unit) return true;
    fail_at(error, bound, "\"%s\" is in %s, which cannot be compared with %s", check->metric, unit, bound->text);
    return error_hint(error, "write units in full, as in 200ms, 2GB or 2GiB");
}

static bool check_bounds(const Settings *settings, Checks checks, Error *error) {
    for (size_t i = 0; i < checks.count; i++) {
        const Check *check = &checks.items[i];
        const Metric *metric = settings_metric(settings, check->metric);
        const char *unit = metric && metric->unit ? metric->unit : process_metric_unit(check->metric);
        double min, max;
        if (check->against) continue; /* Its bounds are distances, which may be percentages. */
        if (!read_bound(check, check->min, unit, &min, error)) return false;
        if (!read_bound(check, check->max, unit, &max, error)) return false;
        if (min > max) return fail_at(error, check->min, "the min of \"%s\" is above its max", check->metric);
    }
    return true;
}

/* A recipe that sets PATH may bring programs that tare cannot see. */
static bool runs_here(const Checker *checker, const Settings *settings) {
    const Plan *plan = checker->planner->plan;
    if (!checker->is_chosen || value_get(settings->env, "PATH")) return false;
    for (size_t i = 0; i < plan->hardware_count; i++)
        if (text_equal(plan->hardware[i].kind, "local") || text_equal(plan->hardware[i].kind, "gpu")) return true;
    return false;
}

static bool check_instrument(const Checker *checker, const char *name, const Value *use, const Value *place) {
    const PlanExtensions *lua = checker->planner->lua;
    Error *error = checker->planner->error;
    if (lua->check_instrument(lua->context, name, use, checker->scope.arena, error)) return true;
    return place && error_place(error, place);
}

static bool check_profiler(const Checker *checker, const Settings *settings) {
    const char *name = settings_profiler(settings);
    if (!name) return check_text(checker, value_get(settings->profiler, "file"));
    if (!settings->profiles && !settings->profiler) return true;
    Arena *arena = checker->scope.arena;
    Value *use = value_map(arena);
    value_put(use, "as_profiler", value_flag(arena, true));
    value_put(use, "will_run", value_flag(arena, settings->profiles && checker->is_chosen));
    value_put(use, "runs_here", value_flag(arena, settings->profiles && runs_here(checker, settings)));
    value_put(use, "is_timeboxed", value_flag(arena, settings->profiles && settings->rules->compare.is_timeboxed));
    value_put(use, "offered", settings->profilers);
    return check_instrument(checker, name, use, settings->profiler);
}

static bool check_instruments(const Checker *checker, const Settings *settings) {
    Error *error = checker->planner->error;
    for (size_t i = 0; i < value_count(settings->measure); i++) {
        const Value *name = value_at(settings->measure, i);
        Value *use = value_map(checker->scope.arena);
        value_put(use, "runs_here", value_flag(checker->scope.arena, runs_here(checker, settings)));
        value_put(use, "is_timeboxed",
                  value_flag(checker->scope.arena, checker->is_chosen && settings->rules->compare.is_timeboxed));
        if (!check_instrument(checker, name->text, use, name)) return false;
    }
    if (!check_profiler(checker, settings)) return false;
    if (!settings->wrap) return true;
    if (!check_text(checker, settings->wrap)) return false;
    /* Only for a method that will run must every {{env.X}} have a value. */
    if (!checker->is_chosen || command_words(&checker->scope, settings->wrap)) return true;
    fail_at(error, settings->wrap, "`wrap` takes plain words, but \"%s\" needs a shell", settings->wrap->text);
    return error_hint(error, "begin with a program, as in `env NAME=VALUE` or `/usr/bin/time -v`");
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
              check_parsers(checker, settings->parsers) && check_instruments(checker, settings);
    for (size_t i = 0; ok && i < settings->metric_count; i++) {
        const Value *expression = settings->metrics[i].expression;
        ok = check_text(checker, settings->metrics[i].file) &&
             (!expression || lua->check_expression(lua->context, expression, &checker->scope, error) ||
              error_place(error, expression));
    }
    return ok && check_bounds(settings, settings->rules->checks, error) &&
           check_bounds(settings, settings->rules->warnings, error);
}

bool plan_check_method(Planner *planner, const Method *method, const Value *params, bool is_chosen) {
    Checker checker = {planner, {.arena = arena_new()}, is_chosen};
    PlannedCase first = planned_first_run(checker.scope.arena, &(PlannedCase){.method = method, .params = params});
    bool ok = check_trial(&checker, &first.method->settings, first.params) &&
              plan_check_curves(planner->arena, &first.method->settings, planner->error) &&
              check_class_hooks(&checker, &method->owner->settings, first.params);
    arena_free(checker.scope.arena);
    return ok;
}
