#include "metrics/builder.h"

#include <math.h>

#include "analysis/noise.h"
#include "base/units.h"

static CaseBuilder *add_case(TrialBuilder *builder, const char *name, const Value *params) {
    Arena *arena = builder->arena;
    CaseBuilder *added = arena_allocate(arena, sizeof *added);
    *added = (CaseBuilder){
        .name = arena_text(arena, name),
        .params = value_is(params, VALUE_MAP) ? value_to_texts(arena, params) : value_map(arena),
        .trial = {.status = STATUS_OK, .exit_code = NO_EXIT_CODE, .warnings = value_list(arena)},
        .metric_names = names_new(arena),
    };
    *ARENA_APPEND(arena, builder->cases, builder->case_count) = added;
    return added;
}

TrialBuilder *trial_builder_new(Arena *arena, const Settings *settings) {
    TrialBuilder *builder = arena_allocate(arena, sizeof *builder);
    *builder = (TrialBuilder){.arena = arena, .settings = settings, .case_keys = names_new(arena)};
    names_add(builder->case_keys, "");
    builder->own = add_case(builder, NULL, NULL);
    return builder;
}

TrialBuilder *trial_builder_for_import(Arena *arena) {
    TrialBuilder *builder = trial_builder_new(arena, &DEFAULT_SETTINGS);
    builder->is_import = true;
    return builder;
}

CaseBuilder *trial_builder_case(TrialBuilder *builder, const char *name, const Value *params, Error *error) {
    if (!name) return builder->own;
    if (!value_is(params, VALUE_MAP)) params = NULL;
    /* A program may name one child a million times, so the key must not stay in the attempt's arena. */
    Arena *scratch = arena_new();
    const char *key = case_key(scratch, NULL, name, params);
    bool is_full = builder->case_count > TREE_MAX_CHILDREN;
    size_t position = is_full ? names_find(builder->case_keys, key) : names_add(builder->case_keys, key);
    arena_free(scratch);
    if (position == NOT_FOUND) {
        builder->has_too_many_children = true;
        fail_input(error, "the trial reports more than the limit of 100,000 child cases");
        return NULL;
    }
    if (position < builder->case_count) return builder->cases[position];
    return add_case(builder, name, params);
}

static void release_numbers(void *thing) {
    SampleBuilder *sample = thing;
    numbers_free(&sample->values);
    numbers_free(&sample->steps);
}

SampleBuilder *trial_builder_sample(TrialBuilder *builder, CaseBuilder *owner, const char *metric) {
    size_t position = names_add(owner->metric_names, metric);
    if (position < owner->sample_count) return owner->samples[position];

    Arena *arena = builder->arena;
    SampleBuilder *added = arena_allocate(arena, sizeof *added);
    arena_defer(arena, release_numbers, added);
    Origin origin = builder->is_import ? ORIGIN_UNKNOWN : origin_of_metric(metric);
    added->sample = sample_new(arena_text(arena, metric), NULL, BETTER_UNKNOWN, origin, NAN);
    added->texts = value_list(arena);
    const Metric *declared = settings_metric(builder->settings, metric);
    if (declared) {
        added->sample.unit = declared->unit;
        added->sample.better = declared->better;
    }
    *ARENA_APPEND(arena, owner->samples, owner->sample_count) = added;
    return added;
}

bool sample_builder_add(TrialBuilder *builder, SampleBuilder *sample, double value, const char *unit, double step,
                        Error *error) {
    if (unit && !sample->sample.unit) sample->sample.unit = arena_text(builder->arena, unit);
    if (unit && !units_convert(&value, unit, sample->sample.unit))
        return fail_input(error, "%s is in %s, and a value in %s cannot be converted to that", sample->sample.metric,
                          sample->sample.unit, unit);
    /* Once any value has a step, each has a place among the steps. */
    if (!isnan(step) || sample->steps.count) {
        while (sample->steps.count < sample->values.count) numbers_add(&sample->steps, NAN);
        numbers_add(&sample->steps, step);
    }
    numbers_add(&sample->values, value);
    return true;
}

bool sample_builder_has_new_flaw(const TrialBuilder *builder, const SampleBuilder *sample) {
    if (sample->first_flaw || isfinite(sample->values.items[sample->values.count - 1])) return false;
    const Metric *declared = settings_metric(builder->settings, sample->sample.metric);
    return !declared || sample->values.count > declared->skip;
}

size_t sample_builder_count(const SampleBuilder *sample) { return sample->values.count + sample->texts->length; }

/* A value that is not finite spoils every reduction that takes all the values into account. */
static double reduce_values(const SampleBuilder *gathered, const double *values, size_t count, Reduction reduction) {
    ReduceKind kind = reduction.kind;
    bool uses_every_value = kind != REDUCE_FIRST && kind != REDUCE_LAST && kind != REDUCE_COUNT;
    if (gathered->first_flaw && uses_every_value) return NAN;
    return stats_reduce(values, count, reduction);
}

/* A flaw fails the trial where the recipe declares the metric, and is only a warning elsewhere. */
static bool report_flaw(Arena *arena, CaseBuilder *owner, const SampleBuilder *gathered, const Sample *sample,
                        const Metric *declared, Error *error) {
    if (declared) return fail_input(error, "%s: %s", sample->metric, gathered->first_flaw);
    if (isfinite(sample->value))
        warnings_add(owner->trial.warnings,
                     arena_format(arena, "%s: in its series, %s", sample->metric, gathered->first_flaw));
    return true;
}

/* Each is what the metric would be with that reduction alone, its series and its bounds included. */
static void add_reductions(Arena *arena, CaseBuilder *owner, Sample whole, const Metric *declared) {
    for (size_t i = 0; i < declared->reductions->length; i++) {
        Reduction reduction;
        reduction_parse(value_at(declared->reductions, i)->text, &reduction);
        Sample sample = whole;
        sample.metric = metric_sample_name(arena, declared, i);
        if (whole.series && !isnan(whole.value))
            sample.value = stats_reduce(whole.series, whole.series_count, reduction);
        if (reduction.kind == REDUCE_COUNT) {
            sample.value = whole.series ? (double)whole.series_count : 1;
            sample.unit = NULL;
            sample.min = sample.max = NAN;
        }
        trial_add_sample(arena, &owner->trial, sample);
    }
}

static bool reduce(TrialBuilder *builder, CaseBuilder *owner, const SampleBuilder *gathered, Error *error) {
    Sample sample = gathered->sample;
    const Metric *declared = settings_metric(builder->settings, sample.metric);
    size_t skip = declared ? declared->skip : 0;
    size_t count = gathered->values.count > skip ? gathered->values.count - skip : 0;
    Reduction reduction = declared && declared->has_reduction ? declared->reduction : gathered->reduction;

    if (gathered->texts->length > skip) {
        size_t chosen = reduction.kind == REDUCE_FIRST ? skip : gathered->texts->length - 1;
        sample.text = value_at(gathered->texts, chosen)->text;
    }
    if (count) {
        const double *values = gathered->values.items + skip;
        if (declared || isnan(sample.value)) sample.value = reduce_values(gathered, values, count, reduction);
        if (reduction.kind == REDUCE_COUNT) sample.unit = declared ? declared->unit : NULL;
        if (gathered->values.count > 1 || gathered->steps.count || gathered->keeps_series) {
            sample.series = values;
            sample.series_count = count;
            if (gathered->steps.count) sample.steps = gathered->steps.items + skip;
        }
    }
    sample.is_not_finite = (gathered->first_flaw && sample.series) || gathered->passed_over;
    if (gathered->passed_over)
        warnings_add(owner->trial.warnings,
                     arena_format(builder->arena, "%s: in its series, %s", sample.metric, gathered->passed_over));
    if (count) warn_of_slow_first_step(builder->arena, &owner->trial, &sample, reduction);
    if (count && declared && declared->reductions) add_reductions(builder->arena, owner, sample, declared);
    else if (count || sample.text || sample.summary) trial_add_sample(builder->arena, &owner->trial, sample);

    if (gathered->first_flaw) return report_flaw(builder->arena, owner, gathered, &sample, declared, error);
    if (count && declared && declared->step_key && !sample.steps)
        return fail_input(error, "%s: no value of it has the step \"%s\" in an object around it", sample.metric,
                          declared->step_key);
    if (count && declared && !isfinite(sample.value))
        return fail_input(error, "%s is too large for a number", sample.metric);
    return true;
}

bool trial_builder_reduce(TrialBuilder *builder, Error *error) {
    bool ok = true;
    for (size_t i = 0; i < builder->case_count; i++) {
        CaseBuilder *owner = builder->cases[i];
        for (size_t j = 0; j < owner->sample_count; j++) {
            if (owner->samples[j]->is_reduced) continue;
            owner->samples[j]->is_reduced = true;
            Error later;
            if (!reduce(builder, owner, owner->samples[j], ok ? error : &later)) ok = false;
        }
    }
    return ok;
}

bool trial_builder_has_metric(const TrialBuilder *builder, const Metric *metric) {
    return trial_builder_has_sample(builder, metric_sample_name(builder->arena, metric, 0));
}

bool trial_builder_has_sample(const TrialBuilder *builder, const char *metric) {
    for (size_t i = 0; i < builder->case_count; i++)
        if (trial_sample(&builder->cases[i]->trial, metric)) return true;
    return false;
}

CaseTrial *trial_builder_trials(TrialBuilder *builder, Case *scheduled) {
    Arena *arena = builder->arena;
    CaseTrial *trials = arena_allocate(arena, builder->case_count * sizeof *trials);
    Trial *own = &builder->own->trial;
    trials[0] = (CaseTrial){scheduled, own};
    for (size_t i = 1; i < builder->case_count; i++) {
        CaseBuilder *reported = builder->cases[i];
        Case *child = arena_allocate(arena, sizeof *child);
        *child = case_child(arena, scheduled, arena_format(arena, "%s/%s", scheduled->method, reported->name),
                            value_overlay(arena, scheduled->params, reported->params), reported->extra);
        reported->trial.number = own->number;
        reported->trial.attempt = own->attempt;
        reported->trial.started = own->started;
        reported->trial.log = own->log;
        trials[i] = (CaseTrial){child, &reported->trial};
    }
    return trials;
}
