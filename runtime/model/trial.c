#include "model/trial.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

const Sample *trial_sample(const Trial *trial, const char *metric) {
    for (size_t i = 0; i < trial->sample_count; i++)
        if (!strcmp(trial->samples[i].metric, metric)) return &trial->samples[i];
    return NULL;
}

void trial_add_sample(Arena *arena, Trial *trial, Sample sample) {
    *ARENA_APPEND(arena, trial->samples, trial->sample_count) = sample;
}

void trial_fail_once(Trial *trial, Status status, const char *message) {
    if (trial->status != STATUS_OK) return;
    trial->status = status;
    trial->message = message;
}

bool trial_is_stored(const Trial *trial, int last_attempt, Status last_status) {
    if (last_attempt == trial->attempt) return last_status != STATUS_INTERRUPTED;
    return last_attempt > trial->attempt;
}

/* Before samples had origins, these were the only built-in instruments. A benchmark's own metric may have one of their
   names, so the device must be of the instrument's kind too. */
static bool is_early_instrument(const Trial *trial, const char *metric, const char *device_kind) {
    static const char *const gpu[] = {"gpu_memory", "gpu_utilization", "gpu_energy", "gpu_clock", NULL};
    static const char *const battery[] = {"battery_start", "battery_used", "battery_energy", NULL};
    static const char *const meter[] = {"power", "baseline_power", "latency", NULL};
    if (text_equal(device_kind, "gpu")) return text_index(metric, gpu) >= 0;
    if (!text_equal(device_kind, "android")) return false;
    if (text_index(metric, battery) >= 0) return true;
    return text_index(metric, meter) >= 0 && trial_sample(trial, "baseline_power");
}

void trial_infer_origins(Trial *trial, const char *device_kind) {
    for (size_t i = 0; i < trial->sample_count; i++) {
        Sample *sample = &trial->samples[i];
        if (sample->origin != ORIGIN_UNKNOWN) continue;
        if (is_early_instrument(trial, sample->metric, device_kind)) sample->origin = ORIGIN_INSTRUMENT;
        else if (text_equal(sample->metric, SERVICE_MEMORY)) sample->origin = ORIGIN_PROCESS;
        else sample->origin = origin_of_metric(sample->metric);
    }
}

static Value *samples_to_value(Arena *arena, const Trial *trial, const MetricSummaries *metrics) {
    Value *samples = value_map(arena);
    for (size_t i = 0; i < trial->sample_count; i++) {
        const Sample *sample = &trial->samples[i];
        const MetricSummary *metric = metrics ? metrics_find(metrics, sample->metric) : NULL;
        SampleDefaults defaults = {0};
        if (metric) defaults = (SampleDefaults){metric->unit, metric->better, metric->origin};
        value_put(samples, sample->metric, sample_to_value(arena, sample, defaults));
    }
    return samples;
}

Value *trial_to_value(Arena *arena, const Trial *trial, const MetricSummaries *metrics) {
    Value *map = value_map(arena);
    value_add_number_field(map, "number", trial->number);
    value_add_number_field(map, "attempt", trial->attempt);
    value_add_text_field(map, "started", trial->started ? clock_format(arena, trial->started) : NULL);
    value_add_text_field(map, "status", status_name(trial->status));
    value_add_number_field(map, "exit_code", trial->exit_code == NO_EXIT_CODE ? NAN : (double)trial->exit_code);
    value_add_text_field(map, "signal", trial->signal);
    value_add_text_field(map, "message", trial->message);
    value_add_text_field(map, "log", trial->log);
    value_add_field(map, "files", trial->files ? trial->files : value_list(arena));
    if (value_count(trial->warnings)) value_add_field(map, "warnings", trial->warnings);
    value_add_field(map, "samples", samples_to_value(arena, trial, metrics));
    return map;
}

/* A cluster's job runs the tare that submitted it, and the first release wrote microseconds in its journals. */
static int64_t read_start(const Value *started) {
    if (value_is(started, VALUE_NUMBER)) return (int64_t)started->number;
    return value_is(started, VALUE_TEXT) ? clock_parse(started->text) : 0;
}

Trial trial_from_value(Arena *arena, const Value *encoded) {
    Trial trial = {
        .number = (int)value_get_number(encoded, "number", 0),
        .attempt = (int)value_get_number(encoded, "attempt", 1),
        .started = read_start(value_get(encoded, "started")),
        .status = status_from_name(value_get_text(encoded, "status")),
        .exit_code = (int)value_get_number(encoded, "exit_code", NO_EXIT_CODE),
        .signal = value_get_text(encoded, "signal"),
        .message = value_get_text(encoded, "message"),
        .log = value_get_text(encoded, "log"),
        .files = value_to_texts(arena, value_get(encoded, "files")),
        .warnings = value_to_texts(arena, value_get(encoded, "warnings")),
    };
    const Value *samples = value_get(encoded, "samples");
    for (size_t i = 0; value_is(samples, VALUE_MAP) && i < samples->length; i++)
        trial_add_sample(arena, &trial, sample_from_value(arena, value_key_at(samples, i)->text, value_at(samples, i)));
    return trial;
}
