#include "metrics/reach.h"

#include <math.h>

#include "base/number.h"
#include "base/units.h"

static const Sample *curve_of(const TrialBuilder *builder, const CaseBuilder *owner, const Value *name) {
    const Metric *declared = settings_metric(builder->settings, name->text);
    return trial_sample(&owner->trial, declared ? metric_sample_name(builder->arena, declared, 0) : name->text);
}

static bool read_bound(const Value *written, const Sample *curve, double *bound, Error *error) {
    if (!written || units_parse(written->text, curve->unit, bound)) return true;
    return fail_input(error, "%s cannot be compared with %s", curve->metric, written->text);
}

/* Leaves *position at the curve's length if the target is never reached. */
static bool find_target(const Reach *reach, const Sample *curve, size_t *position, Error *error) {
    double min = -INFINITY, max = INFINITY;
    if (!curve->steps) return fail_input(error, "%s has no steps", curve->metric);
    if (!read_bound(reach->min, curve, &min, error) || !read_bound(reach->max, curve, &max, error)) return false;
    for (*position = 0; *position < curve->series_count; ++*position) {
        double value = curve->series[*position];
        if (isfinite(value) && value >= min && value <= max && !isnan(curve->steps[*position])) break;
    }
    return true;
}

/* Among the sample's first `length` values. */
static size_t count_at_step(const Sample *sample, double step, size_t length) {
    size_t count = 0;
    for (size_t i = 0; sample->steps && i < length; i++) count += sample->steps[i] == step;
    return count;
}

/* A step may come several times, as after a restart. The other series' value is then that of the same time. */
static bool take_value_at(const Sample *curve, size_t position, const Sample *other, Sample *sample, Error *error) {
    double step = curve->steps[position];
    size_t times = count_at_step(other, step, other->series_count);
    if (!times) return fail_input(error, "%s has no value at step %s", other->metric, number_format(step).text);
    if (times > 1 && times != count_at_step(curve, step, curve->series_count))
        return fail_input(error, "%s has %zu values at step %s, and it is not clear which is meant", other->metric,
                          times, number_format(step).text);
    size_t earlier = times > 1 ? count_at_step(curve, step, position) : 0;
    for (size_t i = 0, seen = 0; i < other->series_count; i++)
        if (other->steps[i] == step && seen++ == earlier) sample->value = other->series[i];
    if (!isfinite(sample->value))
        return fail_input(error, "%s is not finite at step %s", other->metric, number_format(step).text);
    if (!sample->unit) sample->unit = other->unit;
    if (!other->unit || units_convert(&sample->value, other->unit, sample->unit)) return true;
    return fail_input(error, "%s is in %s, which cannot be converted to %s", other->metric, other->unit, sample->unit);
}

/* Even an optional target that is missed is told of, since the trials that met it would speak for all. */
static bool lack(TrialBuilder *builder, const Metric *metric, const char *form, const char *name, Error *error) {
    const char *reason = arena_format(builder->arena, form, name);
    if (!metric->is_optional) return fail_input(error, "%s", reason);
    warnings_add(builder->own->trial.warnings, arena_format(builder->arena, "%s: %s", metric->name, reason));
    return true;
}

static bool compute(TrialBuilder *builder, CaseBuilder *owner, const Metric *metric, const Sample *curve,
                    Error *error) {
    Sample sample = sample_new(metric->name, metric->unit, metric->better, ORIGIN_BENCHMARK, NAN);
    size_t position = 0;
    if (!find_target(&metric->reach, curve, &position, error)) return false;
    if (position == curve->series_count)
        return lack(builder, metric, "%s never reaches its target", curve->metric, error);
    sample.value = curve->steps[position];
    if (metric->reach.reported) {
        const Sample *other = curve_of(builder, owner, metric->reach.reported);
        if (!other) return fail_input(error, "there is no metric \"%s\"", metric->reach.reported->text);
        if (!take_value_at(curve, position, other, &sample, error)) return false;
    }
    trial_add_sample(builder->arena, &owner->trial, sample);
    return true;
}

/* It is of each case that has the series. */
static bool compute_everywhere(TrialBuilder *builder, const Metric *metric, Error *error) {
    bool has_series = false;
    for (size_t i = 0; i < builder->case_count; i++) {
        const Sample *curve = curve_of(builder, builder->cases[i], metric->reach.series);
        if (curve && !compute(builder, builder->cases[i], metric, curve, error)) return false;
        if (curve) has_series = true;
    }
    return has_series || lack(builder, metric, "there is no metric \"%s\"", metric->reach.series->text, error);
}

bool reach_compute(TrialBuilder *builder, Error *error) {
    bool ok = true;
    for (size_t i = 0; i < builder->settings->metric_count; i++) {
        const Metric *metric = &builder->settings->metrics[i];
        Error later, *problem = ok ? error : &later;
        if (metric->reach.series && !compute_everywhere(builder, metric, problem))
            ok = error_prefix(problem, "%s: ", metric->name);
    }
    return ok;
}
