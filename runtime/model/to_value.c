#include <math.h>

#include "base/clock.h"
#include "model/model.h"

static const Value *or_empty(Arena *arena, const Value *value, ValueKind kind) {
    return value ? value : value_new(arena, kind);
}

static void put_time(Value *map, const char *key, int64_t timestamp) {
    value_put_text(map, key, timestamp ? clock_format(map->arena, timestamp) : NULL);
}

Value *run_to_value(Arena *arena, const Run *run) {
    Value *map = value_map(arena);
    value_put_text(map, "id", run->id);
    value_put_text(map, "name", run->name);
    value_put_text(map, "status", status_name(run->status));
    put_time(map, "started", run->started);
    value_put_number(map, "seed", run->seed);
    value_put(map, "labels", run->labels);
    value_put(map, "environment", run->environment);
    value_put(map, "vars", run->vars);
    value_put(map, "devices", run->devices);
    value_put(map, "variants", run->variants);
    value_put(map, "warnings", run->warnings);
    value_put(map, "phases", run->phases);
    return map;
}

static Value *sample_to_value(Arena *arena, const Sample *sample) {
    Value *map = value_map(arena);
    if (sample->text) value_put_text(map, "text", sample->text);
    if (sample->summary) value_put(map, "summary", sample->summary);
    if (!isnan(sample->value) || !map->length) value_put_number(map, "value", sample->value);
    if (sample->basis) value_put_text(map, "basis", sample->basis);
    if (!isnan(sample->min)) value_put_number(map, "min", sample->min);
    if (!isnan(sample->max)) value_put_number(map, "max", sample->max);
    if (sample->series) value_put(map, "series", value_series(arena, sample->series, sample->series_count));
    if (sample->steps) value_put(map, "steps", value_series(arena, sample->steps, sample->series_count));
    return map;
}

Value *trial_to_value(Arena *arena, const Trial *trial) {
    Value *map = value_map(arena), *samples = value_map(arena);
    value_put_number(map, "number", trial->number);
    value_put_number(map, "attempt", trial->attempt);
    put_time(map, "started", trial->started);
    value_put_text(map, "status", status_name(trial->status));
    value_put_number(map, "exit_code", trial->exit_code == NO_EXIT_CODE ? NAN : (double)trial->exit_code);
    value_put_text(map, "signal", trial->signal);
    value_put_text(map, "message", trial->message);
    value_put_text(map, "log", trial->log);
    value_put(map, "files", or_empty(arena, trial->files, VALUE_LIST));
    if (value_count(trial->warnings)) value_put(map, "warnings", trial->warnings);
    for (size_t i = 0; i < trial->sample_count; i++)
        value_put(samples, trial->samples[i].metric, sample_to_value(arena, &trial->samples[i]));
    value_put(map, "samples", samples);
    return map;
}

Value *case_to_value(Arena *arena, const Case *subject) {
    Value *map = value_map(arena), *trials = value_list(arena);
    value_put_text(map, "id", subject->id);
    value_put_text(map, "class", subject->class_name);
    value_put_text(map, "method", subject->method);
    value_put(map, "params", or_empty(arena, subject->params, VALUE_MAP));
    value_put_text(map, "parent", subject->parent);
    value_put_text(map, "device", subject->device);
    value_put_text(map, "variant", subject->variant);
    value_put_text(map, "status", status_name(subject->status));
    value_put_text(map, "message", subject->message);
    value_put_text(map, "log", subject->log);
    value_put(map, "gate", value_flag(arena, value_get_flag(subject->rules, "gate", true)));
    for (const char *const *name = (const char *const[]){"compare", "pairing", NULL}; *name; name++)
        if (value_get(subject->rules, *name)) value_put(map, *name, value_get(subject->rules, *name));
    value_put(map, "warnings", or_empty(arena, subject->warnings, VALUE_LIST));
    value_put(map, "extra", or_empty(arena, subject->extra, VALUE_MAP));
    for (size_t i = 0; i < subject->trial_count; i++) value_push(trials, trial_to_value(arena, &subject->trials[i]));
    value_put(map, "trials", trials);
    value_put(map, "metrics", or_empty(arena, subject->metrics, VALUE_MAP));
    return map;
}
