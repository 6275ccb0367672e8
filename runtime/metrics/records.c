#include "metrics/records.h"

#include <math.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

static bool is_given(const Value *value) { return value && value->kind != VALUE_NULL; }

/* A shell script may well have put a number in quotes. Null is NaN, as JavaScript writes it. */
static bool read_number(const Value *record, const char *key, double *number, Error *error) {
    const Value *value = value_get(record, key);
    *number = NAN;
    if (!is_given(value)) return true;
    if (value->kind == VALUE_NUMBER || value->kind == VALUE_FLAG) {
        *number = value->number;
        return true;
    }
    if (value->kind == VALUE_TEXT && number_parse(value->text, number)) return true;
    return fail_input(error, "\"%s\" must be a number", key);
}

static bool add_value(TrialBuilder *builder, SampleBuilder *gathered, double value, const char *unit, double step,
                      Error *error) {
    if (!sample_builder_add(builder, gathered, value, unit, step, error)) return false;
    if (sample_builder_has_new_flaw(builder, gathered))
        gathered->first_flaw = arena_format(builder->arena, "%s is not a finite number", number_format(value).text);
    return true;
}

static double number_at(const Value *numbers, size_t position) {
    if (numbers && numbers->kind == VALUE_SERIES) return position < numbers->length ? numbers->series[position] : NAN;
    return value_is(value_at(numbers, position), VALUE_NUMBER) ? value_at(numbers, position)->number : NAN;
}

static bool add_series(TrialBuilder *builder, SampleBuilder *gathered, const Value *record, const char *unit,
                       Error *error) {
    const Value *series = value_get(record, "series"), *steps = value_get(record, "steps");
    const char *reduction = value_get_text(record, "reduce");
    if (series->kind != VALUE_LIST && series->kind != VALUE_SERIES)
        return fail_input(error, "a series must be a list of numbers");
    if (reduction && !reduction_parse(reduction, &gathered->reduction))
        return fail_input(error, "\"%s\" is no way to reduce", reduction);
    gathered->keeps_series = true;
    numbers_reserve(&gathered->values, series->length);
    if (steps) numbers_reserve(&gathered->steps, gathered->values.count + series->length);
    for (size_t i = 0; i < series->length; i++) {
        double value = number_at(series, i), step = number_at(steps, i);
        /* A log's series has millions of values, and nearly all of them need nothing but to be appended. */
        bool is_plain = i && steps && !unit && isfinite(value) && gathered->steps.count == gathered->values.count;
        if (is_plain) {
            gathered->values.items[gathered->values.count++] = value;
            gathered->steps.items[gathered->steps.count++] = step;
            continue;
        }
        if (!add_value(builder, gathered, value, unit, step, error)) return false;
        if (text_equal(unit, gathered->sample.unit)) unit = NULL;
    }
    /* A value beside a series is what another tare made of that series. */
    gathered->sample.value = value_get_number(record, "value", NAN);
    return true;
}

static bool add_bound(const Value *record, const char *key, const char *unit, const Sample *sample, double *bound,
                      Error *error) {
    double number;
    if (!read_number(record, key, &number, error)) return false;
    if (unit) units_convert(&number, unit, sample->unit);
    if (!isnan(number)) *bound = number;
    return true;
}

static bool add_figures(TrialBuilder *builder, SampleBuilder *gathered, const Value *record, Error *error) {
    double value, step;
    if (!read_number(record, "value", &value, error) || !read_number(record, "step", &step, error)) return false;
    Arena *arena = builder->arena;
    Sample *sample = &gathered->sample;
    const char *unit = value_get_text(record, "unit");
    if (unit && !*unit) unit = NULL;
    if (sample->better == BETTER_UNKNOWN) sample->better = better_from_name(value_get_text(record, "better"));
    if (!sample->basis) sample->basis = arena_text(arena, value_get_text(record, "basis"));
    sample->is_exact = sample->origin == ORIGIN_INSTRUMENT && value_get_flag(record, "exact", false);

    const Value *text = value_get(record, "text"), *summary = value_get(record, "summary");
    if (is_given(text)) value_push_text(gathered->texts, value_to_text(arena, text));
    if (value_is(summary, VALUE_MAP)) {
        if (!sample->unit) sample->unit = arena_text(arena, unit);
        sample->summary = summary_convert(arena, summary, unit, sample->unit);
        /* A trial needs one number, to be compared with the next. */
        if (isnan(value) && !builder->is_import) value = summary_centre(summary);
    }

    bool ok = true;
    bool has_other_figures = gathered->texts->length || sample->summary;
    if (value_get(record, "series")) ok = add_series(builder, gathered, record, unit, error);
    else if (!isnan(value) || !has_other_figures) ok = add_value(builder, gathered, value, unit, step, error);
    return ok && add_bound(record, "min", unit, sample, &sample->min, error) &&
           add_bound(record, "max", unit, sample, &sample->max, error);
}

static bool has_source_in_recipe(const TrialBuilder *builder, const char *name) {
    const Metric *declared = settings_metric(builder->settings, name);
    return declared && (declared->match || declared->json || declared->expression || declared->reach.series);
}

static bool check_record(const TrialBuilder *builder, const Value *record, Error *error) {
    const char *name = value_get_text(record, "name"), *better = value_get_text(record, "better");
    if (!name || !*name) return fail_input(error, "a record must be an object with a \"name\"");
    const Value *params = value_get(record, "params"), *child = value_get(record, "case");
    if (is_given(child) && !(value_is_scalar(child) && *value_to_text(builder->arena, child)))
        return fail_input(error, "\"case\" must be a name");
    if (!is_given(child) && process_metric_unit(name))
        return fail_input(error, "%s is built in; give this metric another name", name);
    if (value_count(params) && (!is_given(child) || params->kind != VALUE_MAP))
        return fail_input(error, "\"params\" must be an object, beside a \"case\"");
    if (!value_get(record, "value") && !value_get(record, "text"))
        return fail_input(error, "%s has no \"value\" or \"text\"", name);
    if (better && !text_equal(better, "lower") && !text_equal(better, "higher"))
        return fail_input(error, "\"better\" must be \"lower\" or \"higher\"");
    return true;
}

static void warn(const TrialBuilder *builder, const char *warning) {
    warnings_add(builder->own->trial.warnings, warning);
}

/* A misspelt `max` would be a check that never fails. */
static void warn_of_unknown_keys(const TrialBuilder *builder, const Value *record) {
    static const char *const known[] = {"name", "value", "text",   "unit",  "better", "step", "min",
                                        "max",  "case",  "params", "basis", "exact",  NULL};
    for (size_t i = 0; i < record->length; i++) {
        const char *key = value_key_at(record, i)->text;
        if (text_index(key, known) < 0)
            warn(builder,
                 arena_format(builder->arena, "a metric's record has the unknown key \"%s\", which is ignored", key));
    }
}

static CaseBuilder *owner_of(TrialBuilder *builder, const Value *record, Error *error) {
    const Value *child = value_get(record, "case");
    if (!is_given(child)) return builder->own;
    return trial_builder_case(builder, value_to_text(builder->arena, child), value_get(record, "params"), error);
}

/* True if the record is no figure, but says that the trial failed or is skipped. */
static bool take_error(TrialBuilder *builder, const Value *record) {
    const char *reported = value_get_text(record, "error");
    if (reported) builder->reported_error = arena_text(builder->arena, reported);
    const char *skip = value_get_text(record, "skip");
    if (skip) builder->reported_skip = arena_text(builder->arena, skip);
    return reported || skip;
}

bool records_add_reported(TrialBuilder *builder, const Value *record, Error *error) {
    if (take_error(builder, record)) return true;
    if (!check_record(builder, record, error)) return false;
    const char *name = value_get_text(record, "name");
    CaseBuilder *owner = owner_of(builder, record, error);
    if (!owner) return false;
    if (owner == builder->own && has_source_in_recipe(builder, name))
        return fail_input(error, "%s has another source in the recipe", name);
    warn_of_unknown_keys(builder, record);
    return add_figures(builder, trial_builder_sample(builder, owner, name), record, error);
}

/* Two sources under one name would be averaged into a figure that neither gave. */
static bool is_name_taken(const TrialBuilder *builder, const CaseBuilder *owner, const SampleBuilder *gathered) {
    if (owner == builder->own && has_source_in_recipe(builder, gathered->sample.metric)) return true;
    if (gathered->is_reduced) return true;
    return gathered->sample.origin != ORIGIN_INSTRUMENT && sample_builder_count(gathered) > 0;
}

static bool add_reading(TrialBuilder *builder, const Value *record, Error *error) {
    if (take_error(builder, record)) return true;
    if (!check_record(builder, record, error)) return false;
    warn_of_unknown_keys(builder, record);
    const char *name = value_get_text(record, "name");
    CaseBuilder *owner = owner_of(builder, record, error);
    if (!owner) return false;
    SampleBuilder *gathered = trial_builder_sample(builder, owner, name);
    if (is_name_taken(builder, owner, gathered)) {
        warn(builder,
             arena_format(builder->arena, "an instrument's %s is left out, since another metric has that name", name));
        return true;
    }
    gathered->sample.origin = ORIGIN_INSTRUMENT;
    return add_figures(builder, gathered, record, error);
}

bool records_add_readings(TrialBuilder *builder, const Value *records, Error *error) {
    for (size_t i = 0; i < value_count(records); i++)
        if (!add_reading(builder, value_at(records, i), error)) return false;
    return true;
}

static bool has_figures(const Value *record) {
    return value_get(record, "value") || value_get(record, "text") || value_get(record, "series") ||
           value_count(value_get(record, "summary"));
}

/* The trial's own clock, and the recipe's own patterns, win over a parser's figure of the same name. */
static bool is_measured_by_tare(const TrialBuilder *builder, const CaseBuilder *owner, const char *name) {
    if (builder->is_import || owner != builder->own) return false;
    return process_metric_unit(name) || has_source_in_recipe(builder, name);
}

static bool add_parsed(TrialBuilder *builder, CaseBuilder *owner, const Value *record, Error *error) {
    const char *name = value_get_text(record, "name"), *better = value_get_text(record, "better");
    if (!name) return fail_input(error, "`metrics` must be a list of records, each with a name");
    if (!has_figures(record) || is_measured_by_tare(builder, owner, name)) return true;
    if (better && strcasecmp(better, better_name(better_from_name(better))) != 0)
        warn(builder, arena_format(builder->arena, "%s: `better` is \"%s\", which is taken as lower", name, better));
    SampleBuilder *gathered = trial_builder_sample(builder, owner, name);
    Origin origin = origin_from_name(value_get_text(record, "origin"));
    if (origin != ORIGIN_UNKNOWN) gathered->sample.origin = origin;
    return add_figures(builder, gathered, record, error) || error_prefix(error, "%s: ", name);
}

bool records_add_repetition(TrialBuilder *builder, CaseBuilder *owner, const Value *repetition, Error *error) {
    const Value *records = value_get(repetition, "metrics");
    for (size_t i = 0; i < value_count(records); i++)
        if (!add_parsed(builder, owner, value_at(records, i), error)) return false;
    warnings_add_all(owner->trial.warnings, value_get(repetition, "warnings"));
    if (!owner->extra) owner->extra = value_spelt(builder->arena, value_get(repetition, "extra"));

    const char *status = value_get_text(repetition, "status");
    if (!status) return true;
    if (status_from_name(status) == STATUS_NONE) return fail_input(error, "\"%s\" is no status", status);
    trial_fail_once(&owner->trial, status_from_name(status),
                    arena_text(builder->arena, value_get_text(repetition, "message")));
    return true;
}
