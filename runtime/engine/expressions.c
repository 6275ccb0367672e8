#include "engine/expressions.h"

#include <math.h>

static void add_values(Value *metrics, const Trial *trial) {
    for (size_t i = 0; i < trial->sample_count; i++) {
        const Sample *sample = &trial->samples[i];
        if (isnan(sample->value)) value_put_text(metrics, sample->metric, sample->text);
        else value_put_number(metrics, sample->metric, sample->value);
    }
}

typedef enum { COMPUTED, LACKS_INPUT, WENT_WRONG } Computation;

static Computation compute(const Harvest *harvest, const Metric *metric, Group *group, Error *error) {
    Arena *arena = harvest->scene->arena;
    const Settings *settings = harvest->collector->settings;
    Value *metrics = value_map(arena); /* one that is still to come is false, so that no var of its name stands in */
    for (size_t i = 0; i < settings->metric_count; i++)
        value_put(metrics, settings->metrics[i].name, value_flag(arena, false));
    add_values(metrics, &harvest->collector->groups[0]->trial);
    add_values(metrics, &group->trial);
    Scope scope = harvest->scene->host.scope;
    scope.params = value_overlay(arena, scope.params, group->params);
    const Value *value = harvest->station->shared->job->lua.evaluate(harvest->station->session,
                                                                     metric->expression->text, metrics, &scope, error);
    const char *missing = value_get_text(value, "missing");
    Sample sample = sample_new(metric->name, metric->unit, metric->better, NAN);
    if (missing) fail_input(error, "there is no metric \"%s\"", missing);
    else if (value && metric->is_text) sample.text = value_to_text(arena, value);
    else if (value && value->kind != VALUE_TEXT && isfinite(value->number)) sample.value = value->number;
    else if (value) fail_input(error, "it gave %s, which is not a finite number", value_to_text(arena, value));
    if (sample.text || !isnan(sample.value)) {
        *ARENA_APPEND(arena, group->trial.samples, group->trial.sample_count) = sample;
        return COMPUTED;
    }
    error_prefix(error, "%s: %s: ", metric->name, metric->expression->text);
    return missing ? LACKS_INPUT : WENT_WRONG;
}

/* An expression is of the trial's own case, or else of each child that has what it needs. */
static Computation compute_everywhere(const Harvest *harvest, const Metric *metric, Error *error) {
    Collector *collector = harvest->collector;
    Computation own = compute(harvest, metric, collector->groups[0], error), best = own;
    for (size_t i = 1; own == LACKS_INPUT && i < collector->group_count; i++) {
        Group *child = collector->groups[i];
        Error problem;
        Computation outcome = compute(harvest, metric, child, &problem);
        if (outcome == COMPUTED) best = COMPUTED;
        if (outcome != WENT_WRONG || child->trial.status != STATUS_OK) continue;
        child->trial.status = STATUS_FAILED;
        child->trial.message = arena_text(collector->arena, problem.message);
    }
    return best;
}

/* One expression may use another, so they are tried until none gains. */
bool expressions_compute(const Harvest *harvest, Error *problem) {
    const Settings *settings = harvest->collector->settings;
    Error wrong = {0}, lacking = {0}, error;
    for (bool has_gained = true; has_gained;) {
        has_gained = false;
        lacking.message[0] = '\0';
        for (const Metric *metric = settings->metrics; metric < settings->metrics + settings->metric_count; metric++) {
            if (!metric->expression || collector_has(harvest->collector, metric->name)) continue;
            Computation outcome = compute_everywhere(harvest, metric, &error);
            has_gained |= outcome == COMPUTED;
            if (outcome == WENT_WRONG && !*wrong.message) wrong = error;
            if (outcome == LACKS_INPUT && !metric->is_optional && !*lacking.message) lacking = error;
        }
    }
    *problem = *wrong.message ? wrong : lacking;
    return !*problem->message;
}
