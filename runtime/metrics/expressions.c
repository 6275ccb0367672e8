#include "metrics/expressions.h"

#include <math.h>
#include <string.h>

typedef enum { COMPUTED, LACKS_INPUT, WENT_WRONG } Computation;

static void add_samples(Value *metrics, const Trial *trial) {
    for (size_t i = 0; i < trial->sample_count; i++) {
        const Sample *sample = &trial->samples[i];
        if (isnan(sample->value)) value_put_text(metrics, sample->metric, sample->text);
        else value_put_number(metrics, sample->metric, sample->value);
    }
}

/* A declared metric that is still to come is false, so that no var of its name can stand in for it. */
static Value *visible_metrics(const TrialBuilder *builder, const CaseBuilder *owner) {
    Value *metrics = value_map(builder->arena);
    for (size_t i = 0; i < builder->settings->metric_count; i++)
        value_put(metrics, builder->settings->metrics[i].name, value_flag(builder->arena, false));
    add_samples(metrics, &builder->own->trial);
    add_samples(metrics, &owner->trial);
    return metrics;
}

/* Under `series` and `steps`. A long one takes time to hand over, so only an expression that names it gets it. */
static void add_series(Value *seen, const Trial *trial, const char *expression) {
    Arena *arena = seen->arena;
    for (const Sample *sample = trial->samples; sample < trial->samples + trial->sample_count; sample++) {
        if (!sample->series || !strstr(expression, sample->metric)) continue;
        if (strstr(expression, "series"))
            value_put((Value *)value_get(seen, "series"), sample->metric,
                      value_series(arena, sample->series, sample->series_count));
        if (strstr(expression, "steps") && sample->steps)
            value_put((Value *)value_get(seen, "steps"), sample->metric,
                      value_series(arena, sample->steps, sample->series_count));
    }
}

static const Value *visible_figures(const TrialBuilder *builder, const CaseBuilder *owner, const char *expression) {
    Value *seen = value_map(builder->arena);
    value_put(seen, "metrics", visible_metrics(builder, owner));
    value_put(seen, "series", value_map(builder->arena));
    value_put(seen, "steps", value_map(builder->arena));
    add_series(seen, &builder->own->trial, expression);
    if (owner != builder->own) add_series(seen, &owner->trial, expression);
    return seen;
}

static Computation evaluate(const Calculator *calculator, const Metric *metric, const CaseBuilder *owner,
                            Sample *sample, Error *error) {
    Arena *arena = calculator->builder->arena;
    Scope scope = *calculator->scope;
    scope.params = value_overlay(arena, scope.params, owner->params);
    const Value *value =
        calculator->lua->evaluate(calculator->interpreter, metric->expression->text,
                                  visible_figures(calculator->builder, owner, metric->expression->text), &scope, error);
    if (!value) return WENT_WRONG;
    if (value_get_text(value, "missing")) {
        fail_input(error, "there is no metric \"%s\"", value_get_text(value, "missing"));
        return LACKS_INPUT;
    }
    if (metric->is_text) {
        sample->text = value_to_text(arena, value);
        return COMPUTED;
    }
    if (value->kind == VALUE_TEXT || !isfinite(value->number)) {
        fail_input(error, "it gave %s, which is not a finite number", value_to_text(arena, value));
        return WENT_WRONG;
    }
    sample->value = value->number;
    return COMPUTED;
}

static Computation compute(const Calculator *calculator, const Metric *metric, CaseBuilder *owner, Error *error) {
    Sample sample = sample_new(metric->name, metric->unit, metric->better, ORIGIN_BENCHMARK, NAN);
    Computation outcome = evaluate(calculator, metric, owner, &sample, error);
    if (outcome == COMPUTED) trial_add_sample(calculator->builder->arena, &owner->trial, sample);
    else error_prefix(error, "%s: %s: ", metric->name, metric->expression->text);
    return outcome;
}

/* An expression is of the trial's own case, or else of each child that has what it needs. */
static Computation compute_everywhere(const Calculator *calculator, const Metric *metric, Error *error) {
    TrialBuilder *builder = calculator->builder;
    Computation outcome = compute(calculator, metric, builder->own, error);
    if (outcome != LACKS_INPUT) return outcome;
    for (size_t i = 1; i < builder->case_count; i++) {
        CaseBuilder *child = builder->cases[i];
        Error problem;
        Computation of_child = compute(calculator, metric, child, &problem);
        if (of_child == COMPUTED) outcome = COMPUTED;
        if (of_child == WENT_WRONG)
            trial_fail_once(&child->trial, STATUS_FAILED, arena_text(builder->arena, problem.message));
    }
    return outcome;
}

/* One expression may use another, so all are tried again for as long as any gains a value. */
bool expressions_compute(const Calculator *calculator, Error *problem) {
    const Settings *settings = calculator->builder->settings;
    Error wrong, lacking, error;
    bool has_wrong = false, has_lacking, has_gained;
    do {
        has_gained = has_lacking = false;
        for (size_t i = 0; i < settings->metric_count; i++) {
            const Metric *metric = &settings->metrics[i];
            if (!metric->expression || trial_builder_has_sample(calculator->builder, metric->name)) continue;
            Computation outcome = compute_everywhere(calculator, metric, &error);
            if (outcome == COMPUTED) has_gained = true;
            if (outcome == WENT_WRONG && !has_wrong) {
                wrong = error;
                has_wrong = true;
            }
            if (outcome == LACKS_INPUT && !metric->is_optional && !has_lacking) {
                lacking = error;
                has_lacking = true;
            }
        }
    } while (has_gained);
    if (has_wrong) *problem = wrong;
    else if (has_lacking) *problem = lacking;
    return !has_wrong && !has_lacking;
}
