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

/* Leaves *step NaN if the target is never reached. */
static bool find_step(const Reach *reach, const Sample *curve, double *step, Error *error) {
    double min = -INFINITY, max = INFINITY;
    if (!curve->steps) return fail_input(error, "%s has no steps", curve->metric);
    if (!read_bound(reach->min, curve, &min, error) || !read_bound(reach->max, curve, &max, error)) return false;
    *step = NAN;
    for (size_t i = 0; isnan(*step) && i < curve->series_count; i++)
        if (isfinite(curve->series[i]) && curve->series[i] >= min && curve->series[i] <= max) *step = curve->steps[i];
    return true;
}

static bool take_value_at(const Sample *other, double step, Sample *sample, Error *error) {
    for (size_t i = 0; other->steps && i < other->series_count; i++) {
        if (other->steps[i] != step || !isfinite(other->series[i])) continue;
        sample->value = other->series[i];
        if (!sample->unit) sample->unit = other->unit;
        if (!other->unit || units_convert(&sample->value, other->unit, sample->unit)) return true;
        return fail_input(error, "%s is in %s, which cannot be converted to %s", other->metric, other->unit,
                          sample->unit);
    }
    return fail_input(error, "%s has no value at step %s", other->metric, number_format(step).text);
}

static bool compute(TrialBuilder *builder, CaseBuilder *owner, const Metric *metric, const Sample *curve,
                    Error *error) {
    Sample sample = sample_new(metric->name, metric->unit, metric->better, ORIGIN_BENCHMARK, NAN);
    if (!find_step(&metric->reach, curve, &sample.value, error)) return false;
    if (isnan(sample.value))
        return metric->is_optional || fail_input(error, "%s never reaches its target", curve->metric);
    if (metric->reach.reported) {
        const Sample *other = curve_of(builder, owner, metric->reach.reported);
        if (!other) return fail_input(error, "there is no metric \"%s\"", metric->reach.reported->text);
        if (!take_value_at(other, sample.value, &sample, error)) return false;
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
    return has_series || metric->is_optional ||
           fail_input(error, "there is no metric \"%s\"", metric->reach.series->text);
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
