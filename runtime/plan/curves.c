/* What can be known of a recipe's series before anything has run. */
#include "base/text.h"
#include "plan/internal.h"

/* A metric that the program or a parser reports may bring steps of its own. */
static bool lacks_steps(const Settings *settings, const char *name) {
    const Metric *metric = settings_metric(settings, name);
    if (!metric) return process_metric_unit(name) != NULL;
    if (metric->match) return !metric->step_group;
    if (metric->json) return !metric->step_key;
    return metric->expression || metric->reach.series;
}

bool settings_require_steps(const Settings *settings, const Value *place, const char *name, const char *need,
                            Error *error) {
    if (!lacks_steps(settings, name)) return true;
    fail_at(error, place, "%s, but \"%s\" has no steps", need, name);
    return error_hint(error, "give its regex a group (?<step>...), or its json a `step`");
}

static bool check_reductions(Arena *arena, const Settings *settings, const Metric *metric, Error *error) {
    Names names = names_new(arena);
    for (size_t i = 0; i < value_count(metric->reductions); i++) {
        const char *name = metric_sample_name(arena, metric, i);
        if (names_add(names, name) < i || settings_metric(settings, name))
            return fail_at(error, value_at(metric->reductions, i), "there would be two metrics called \"%s\"", name);
    }
    const Checks all[] = {settings->rules->checks, settings->rules->warnings};
    for (size_t i = 0; metric->reductions && i < COUNT_OF(all); i++) {
        for (const Check *check = all[i].items; check < all[i].items + all[i].count; check++)
            if (text_equal(check->metric, metric->name))
                return fail_at(error, metric->reductions,
                               "\"%s\" is checked, but this list makes \"%s\" and the like of it", metric->name,
                               names_at(names, 0));
    }
    return true;
}

bool plan_check_curves(Arena *arena, const Settings *settings, Error *error) {
    for (const Metric *metric = settings->metrics; metric < settings->metrics + settings->metric_count; metric++) {
        if (!check_reductions(arena, settings, metric, error)) return false;
        const Metric *curve = metric->reach.series ? settings_metric(settings, metric->reach.series->text) : NULL;
        if (curve && curve->skip)
            return fail_at(error, metric->reach.series,
                           "\"%s\" has `skip`, which could hide the step that reaches the target", curve->name);
        const Value *names[] = {metric->reach.series, metric->reach.reported};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (names[i] && !settings_require_steps(settings, names[i], names[i]->text, "`reach` goes by steps", error))
                return false;
    }
    return true;
}

static void add_metric_names(Arena *arena, const Settings *settings, Names names) {
    for (const Metric *metric = settings->metrics; metric < settings->metrics + settings->metric_count; metric++)
        for (size_t i = 0; i == 0 || i < value_count(metric->reductions); i++)
            names_add(names, metric_sample_name(arena, metric, i));
}

static bool has_parsers(const Settings *settings) {
    const Steps all[] = {settings->before, settings->run, settings->after};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        for (size_t j = 0; j < all[i].count; j++)
            if (all[i].items[j].parsers) return true;
    return settings->parsers != NULL;
}

static Value *keys_of(Arena *arena, Names names) {
    Value *list = value_list(arena);
    for (size_t i = 0; i < names_count(names); i++) value_push_text(list, names_at(names, i));
    return list;
}

const Value *plan_known_names(Arena *arena, const Plan *plan) {
    if (plan->waiting->length) return NULL;
    Names params = names_new(arena), metrics = names_new(arena);
    bool has_own_metrics = plan->discovered->length;
    for (size_t i = 0; i < plan->method_count; i++) {
        const Method *method = plan->methods[i]->tried ? plan->methods[i]->tried : plan->methods[i];
        for (size_t j = 0; j < method->parameter_names->length; j++)
            names_add(params, value_key_at(method->parameter_names, j)->text);
        if (method->settings.rules->tried) names_add(params, method->settings.rules->tried);
        add_metric_names(arena, &method->settings, metrics);
        if (has_parsers(&method->settings) || method->settings.measure) has_own_metrics = true;
    }
    Value *known = value_map(arena);
    value_put(known, "params", keys_of(arena, params));
    value_put(known, "metrics", keys_of(arena, metrics));
    value_put(known, "has_more", value_flag(arena, has_own_metrics));
    return known;
}
