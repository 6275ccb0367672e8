#include "engine/collector.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

Collector *collector_new(Arena *arena, const Settings *settings) {
    Collector *collector = arena_allocate(arena, sizeof *collector);
    *collector = (Collector){.arena = arena,
                             .settings = settings ? settings : &DEFAULT_SETTINGS,
                             .is_of_a_trial = settings,
                             .positions = value_map(arena)};
    collector_group(collector, NULL, NULL);
    return collector;
}

Group *collector_group(Collector *collector, const char *name, const Value *params) {
    if (!name && collector->group_count) return collector->groups[0];
    Arena *arena = collector->arena, *scratch = name ? arena_new() : NULL;
    const char *key = name ? case_key(scratch, &(Case){.method = name, .params = params}) : "";
    const Value *position = value_get(collector->positions, key);
    if (!position) value_put_number(collector->positions, key, (double)collector->group_count);
    arena_free(scratch);
    if (position) return collector->groups[(size_t)position->number];

    Value *texts = value_map(arena);
    for (size_t i = 0; i < value_count(params); i++)
        value_put_text(texts, value_key_at(params, i)->text, value_to_text(arena, value_at(params, i)));
    Group *group = arena_allocate(arena, sizeof *group);
    *group = (Group){.name = arena_text(arena, name), .params = texts, .positions = value_map(arena)};
    group->trial = (Trial){.status = STATUS_OK, .exit_code = NO_EXIT_CODE, .warnings = value_list(arena)};
    return *ARENA_APPEND(arena, collector->groups, collector->group_count) = group;
}

static void reading_free(void *thing) {
    Reading *reading = thing;
    numbers_free(&reading->values);
    numbers_free(&reading->steps);
}

Reading *collector_reading(Collector *collector, Group *group, const char *metric) {
    const Value *position = value_get(group->positions, metric);
    if (position) return group->readings[(size_t)position->number];
    Arena *arena = collector->arena;
    Reading *reading = arena_allocate(arena, sizeof *reading);
    arena_defer(arena, reading_free, reading);
    const Metric *declared = settings_metric(collector->settings, metric);
    reading->sample = sample_new(arena_text(arena, metric), declared ? declared->unit : NULL,
                                 declared ? declared->better : NULL, NAN);
    reading->texts = value_list(arena);
    value_put_number(group->positions, metric, (double)group->reading_count);
    return *ARENA_APPEND(arena, group->readings, group->reading_count) = reading;
}

bool reading_add(Collector *collector, Reading *reading, double value, const char *unit, double step, Error *error) {
    Sample *sample = &reading->sample;
    if (unit && !sample->unit) sample->unit = arena_text(collector->arena, unit);
    if (unit && !units_convert(&value, unit, sample->unit))
        return fail_input(error, "%s is in %s, and a value in %s cannot be converted to that", sample->metric,
                          sample->unit, unit);
    while (!isnan(step) && reading->steps.count < reading->values.count) numbers_add(&reading->steps, NAN);
    if (!isnan(step) || reading->steps.count) numbers_add(&reading->steps, step);
    numbers_add(&reading->values, value);
    return true;
}

bool reading_is_flawed(const Collector *collector, const Reading *reading) {
    if (reading->first_flaw || isfinite(reading->values.items[reading->values.count - 1])) return false;
    const Metric *declared = settings_metric(collector->settings, reading->sample.metric);
    return !declared || reading->values.count > declared->skip;
}

/* A shell script may well have put a number in quotes. Null is NaN, as JavaScript writes it. */
static bool read_number(const Value *record, const char *key, double *number, Error *error) {
    const Value *value = value_get(record, key);
    *number = value_is(value, VALUE_NUMBER) || value_is(value, VALUE_FLAG) ? value->number : NAN;
    if (!value || value->kind < VALUE_TEXT || (value->kind == VALUE_TEXT && number_parse(value->text, number)))
        return true;
    return fail_input(error, "\"%s\" must be a number", key);
}

static bool has_source(const Metric *declared) {
    return declared && (declared->match || declared->json || declared->expression);
}

static bool check_record(const Collector *collector, const Value *record, Error *error) {
    const char *name = value_get_text(record, "name"), *better = value_get_text(record, "better");
    if (!name || !*name) return fail_input(error, "a record must be an object with a \"name\"");
    const Value *params = value_get(record, "params"), *child = value_get(record, "case");
    const Metric *declared = settings_metric(collector->settings, name);
    bool is_own = !child || child->kind == VALUE_NULL;
    if (!is_own && !(value_is_scalar(child) && *value_to_text(collector->arena, child)))
        return fail_input(error, "\"case\" must be a name");
    if (is_own && metric_is_built_in(name))
        return fail_input(error, "%s is built in; give this metric another name", name);
    if (is_own && has_source(declared)) return fail_input(error, "%s has another source in the recipe", name);
    if (value_count(params) && (is_own || params->kind != VALUE_MAP))
        return fail_input(error, "\"params\" must be an object, beside a \"case\"");
    if (!value_get(record, "value") && !value_get(record, "text"))
        return fail_input(error, "%s has no \"value\" or \"text\"", name);
    return !better || text_equal(better, "lower") || text_equal(better, "higher") ||
           fail_input(error, "\"better\" must be \"lower\" or \"higher\"");
}

/* A misspelt `max` would be a check that never fails. */
static void warn_of_unknown_keys(Collector *collector, const Value *record) {
    static const char *const known[] = {"name", "value", "text", "unit",   "better", "step",
                                        "min",  "max",   "case", "params", NULL};
    for (size_t i = 0; i < record->length; i++) {
        const char *key = value_key_at(record, i)->text;
        if (text_index(key, known) < 0)
            warnings_add(
                collector->groups[0]->trial.warnings,
                arena_format(collector->arena, "a metric's record has the unknown key \"%s\", which is ignored", key));
    }
}

static bool add_value(Collector *collector, Reading *reading, double value, const char *unit, double step,
                      Error *error) {
    if (!reading_add(collector, reading, value, unit, step, error)) return false;
    if (!isfinite(value) && reading_is_flawed(collector, reading))
        reading->first_flaw = arena_format(collector->arena, "%s is not a finite number", number_format(value).text);
    return true;
}

static double number_at(const Value *numbers, size_t position) {
    if (numbers && numbers->kind == VALUE_SERIES) return position < numbers->length ? numbers->series[position] : NAN;
    return value_is(value_at(numbers, position), VALUE_NUMBER) ? value_at(numbers, position)->number : NAN;
}

/* A value beside a series is what another tare made of that series. */
static bool add_series(Collector *collector, Reading *reading, const Value *figures, const char *unit, Error *error) {
    const Value *series = value_get(figures, "series"), *steps = value_get(figures, "steps");
    const char *reduction = value_get_text(figures, "reduce");
    if (value_is_scalar(series) || series->kind == VALUE_MAP)
        return fail_input(error, "a series must be a list of numbers");
    if (reduction && !reduction_parse(reduction, &reading->reduction))
        return fail_input(error, "\"%s\" is no way to reduce", reduction);
    reading->keeps_series = true;
    numbers_reserve(&reading->values, series->length);
    if (steps) numbers_reserve(&reading->steps, reading->values.count + series->length);
    for (size_t i = 0; i < series->length; i++) {
        double value = number_at(series, i), step = number_at(steps, i);
        if (!unit && isfinite(value) && reading->steps.count == reading->values.count && i &&
            steps) { /* the usual case */
            reading->values.items[reading->values.count++] = value;
            reading->steps.items[reading->steps.count++] = step;
            continue;
        }
        if (!add_value(collector, reading, value, unit, step, error)) return false;
        if (text_equal(unit, reading->sample.unit)) unit = NULL;
    }
    reading->sample.value = value_get_number(figures, "value", NAN);
    return true;
}

/* Adds what a record or a parser says of one metric. */
static bool add_figures(Collector *collector, Reading *reading, const Value *figures, Error *error) {
    double value, step, bounds[2];
    if (!read_number(figures, "value", &value, error) || !read_number(figures, "step", &step, error) ||
        !read_number(figures, "min", &bounds[0], error) || !read_number(figures, "max", &bounds[1], error))
        return false;
    Arena *arena = collector->arena;
    Sample *sample = &reading->sample;
    const Value *text = value_get(figures, "text"), *summary = value_get(figures, "summary");
    const char *unit = value_get_text(figures, "unit");
    if (unit && !*unit) unit = NULL;
    if (!sample->better) sample->better = arena_text(arena, value_get_text(figures, "better"));
    if (!sample->basis) sample->basis = arena_text(arena, value_get_text(figures, "basis"));
    if (text && text->kind != VALUE_NULL) value_push_text(reading->texts, value_to_text(arena, text));
    if (value_is(summary, VALUE_MAP)) {
        if (!sample->unit) sample->unit = arena_text(arena, unit);
        sample->summary = summary_convert(arena, summary, unit, sample->unit);
        /* A trial needs one number, to be compared with the next. */
        if (isnan(value) && collector->is_of_a_trial) value = summary_centre(summary);
    }
    bool has_value = !isnan(value) || (!reading->texts->length && !sample->summary);
    if (value_get(figures, "series") ? !add_series(collector, reading, figures, unit, error)
                                     : has_value && !add_value(collector, reading, value, unit, step, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        if (unit) units_convert(&bounds[i], unit, sample->unit);
        if (!isnan(bounds[i])) *(i ? &sample->max : &sample->min) = bounds[i];
    }
    return true;
}

bool collector_add_record(Collector *collector, const Value *record, Error *error) {
    if (value_get_text(record, "error")) {
        collector->complaint = arena_text(collector->arena, value_get_text(record, "error"));
        return true;
    }
    if (!check_record(collector, record, error)) return false;
    warn_of_unknown_keys(collector, record);
    const Value *child = value_get(record, "case");
    Group *group =
        collector_group(collector, child && child->kind != VALUE_NULL ? value_to_text(collector->arena, child) : NULL,
                        value_get(record, "params"));
    return add_figures(collector, collector_reading(collector, group, value_get_text(record, "name")), record, error);
}

/* The trial's own clock, and the recipe's own patterns, win over a parser's figure of the same name. */
static bool is_taken(const Collector *collector, const char *name) {
    return metric_is_built_in(name) || has_source(settings_metric(collector->settings, name));
}

bool collector_add_finding(Collector *collector, Group *group, const Value *finding, Error *error) {
    Arena *arena = collector->arena;
    const Value *metrics = value_get(finding, "metrics"), *warnings = value_get(finding, "warnings"),
                *extra = value_get(finding, "extra");

    for (size_t i = 0; i < value_count(metrics); i++) {
        const Value *figures = value_at(metrics, i);
        const char *name = value_get_text(figures, "name");
        if (!name) return fail_input(error, "`metrics` must be a list of records, each with a name");
        bool is_absent = !value_get(figures, "value") && !value_get(figures, "text") && !value_get(figures, "series") &&
                         !value_count(value_get(figures, "summary"));
        if (is_absent || (collector->is_of_a_trial && !group->name && is_taken(collector, name))) continue;
        if (!add_figures(collector, collector_reading(collector, group, name), figures, error))
            return error_prefix(error, "%s: ", name);
    }
    for (size_t i = 0; i < value_count(warnings); i++)
        warnings_add(group->trial.warnings, value_to_text(arena, value_at(warnings, i)));
    if (extra && !group->extra) group->extra = value_spelt(arena, extra);
    const char *status = value_get_text(finding, "status");
    if (status && !status_from_name(status)) return fail_input(error, "\"%s\" is no status", status);
    if (status && group->trial.status == STATUS_OK) {
        group->trial.status = status_from_name(status);
        group->trial.message = arena_text(arena, value_get_text(finding, "message"));
    }
    return true;
}

static bool reduce(Collector *collector, Group *group, Reading *reading, Error *error) {
    static const Metric undeclared = {0};
    Sample sample = reading->sample;
    const Metric *declared = settings_metric(collector->settings, sample.metric),
                 *metric = declared ? declared : &undeclared;
    size_t skip = metric->skip, count = reading->values.count > skip ? reading->values.count - skip : 0;
    Reduction reduction = metric->has_reduction ? metric->reduction : reading->reduction;
    ReduceKind kind = reduction.kind;
    if (reading->texts->length > skip)
        sample.text = value_at(reading->texts, kind == REDUCE_FIRST ? skip : reading->texts->length - 1)->text;
    if (count) {
        const double *values = reading->values.items + skip;
        bool is_spoilt = reading->first_flaw && kind != REDUCE_FIRST && kind != REDUCE_LAST && kind != REDUCE_COUNT;
        if (isnan(sample.value) || declared) sample.value = is_spoilt ? NAN : stats_reduce(values, count, reduction);
        if (kind == REDUCE_COUNT) sample.unit = metric->unit;
        if (reading->values.count > 1 || reading->steps.count || reading->keeps_series) {
            sample.series = values;
            sample.steps = reading->steps.count ? reading->steps.items + skip : NULL;
            sample.series_count = count;
        }
    }
    if (count || sample.text || sample.summary)
        *ARENA_APPEND(collector->arena, group->trial.samples, group->trial.sample_count) = sample;
    if (reading->first_flaw && declared) return fail_input(error, "%s: %s", sample.metric, reading->first_flaw);
    if (reading->first_flaw && isfinite(sample.value))
        warnings_add(group->trial.warnings,
                     arena_format(collector->arena, "%s: in its series, %s", sample.metric, reading->first_flaw));
    return !count || !declared || isfinite(sample.value) ||
           fail_input(error, "%s is too large for a number", sample.metric);
}

bool collector_reduce(Collector *collector, Error *error) {
    bool ok = true;
    Error later;
    for (size_t i = 0; i < collector->group_count; i++) {
        Group *group = collector->groups[i];
        for (size_t j = 0; j < group->reading_count; j++) {
            if (!group->readings[j]->is_finished)
                ok &= reduce(collector, group, group->readings[j], ok ? error : &later);
            group->readings[j]->is_finished = true;
        }
    }
    return ok;
}

bool collector_has(const Collector *collector, const char *metric) {
    for (size_t i = 0; i < collector->group_count; i++)
        if (trial_sample(&collector->groups[i]->trial, metric)) return true;
    return false;
}

Entry *collector_entries(Collector *collector, Case *subject) {
    Arena *arena = collector->arena;
    Entry *entries = arena_allocate(arena, collector->group_count * sizeof *entries);
    const Trial *own = entries[0].trial = &collector->groups[0]->trial;
    entries[0].subject = subject;
    for (size_t i = 1; i < collector->group_count; i++) {
        Group *group = collector->groups[i];
        Case *child = arena_allocate(arena, sizeof *child);
        *child = case_child(arena, subject, arena_format(arena, "%s/%s", subject->method, group->name),
                            value_overlay(arena, subject->params, group->params), group->extra);
        group->trial.number = own->number;
        group->trial.attempt = own->attempt;
        group->trial.started = own->started;
        group->trial.log = own->log;
        entries[i] = (Entry){child, &group->trial};
    }
    return entries;
}
