#include "model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

static const char *const STATUS_NAMES[] = {"ok",      "failed",      "timeout", "error",
                                           "skipped", "interrupted", "running", NULL};

const char *status_name(Status status) { return status ? STATUS_NAMES[status - 1] : NULL; }
Status status_from_name(const char *name) { return (Status)(text_index(name, STATUS_NAMES) + 1); }

Run run_new(Arena *arena, const char *name) {
    int64_t now = clock_now();
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        random[0] = random[1] = text_hash((char *)&now, sizeof now);
    return (Run){
        .id = arena_format(arena, "%016llx", (unsigned long long)random[0]),
        .name = name,
        .status = STATUS_RUNNING,
        .started = now,
        .seed = (uint32_t)(random[1] >> 33),
        .labels = value_map(arena),
        .environment = value_map(arena),
        .vars = value_map(arena),
        .devices = value_map(arena),
        .phases = value_map(arena),
        .variants = value_list(arena),
        .warnings = value_list(arena),
    };
}

bool run_is_against(const Run *run) {
    return value_count(run->variants) == 2 && text_equal(value_at(run->variants, 1)->text, WORKING_TREE);
}

void run_add_phase(Run *run, const char *phase, double seconds) {
    value_put_number(run->phases, phase, round((value_get_number(run->phases, phase, 0) + seconds) * 1e6) / 1e6);
}

Sample sample_new(const char *metric, const char *unit, const char *better, double value) {
    return (Sample){.metric = metric, .unit = unit, .better = better, .value = value, .min = NAN, .max = NAN};
}

const Sample *trial_sample(const Trial *trial, const char *metric) {
    for (size_t i = 0; i < trial->sample_count; i++)
        if (!strcmp(trial->samples[i].metric, metric)) return &trial->samples[i];
    return NULL;
}

double summary_centre(const Value *summary) {
    return value_get_number(summary, "mean", value_get_number(summary, "median", NAN));
}

const Value *summary_convert(Arena *arena, const Value *summary, const char *from, const char *to) {
    Value *converted = value_map(arena);
    for (size_t i = 0; i < value_count(summary); i++) {
        const char *name = value_key_at(summary, i)->text;
        double figure = value_get_number(summary, name, NAN);
        if (strcmp(name, "n") != 0) units_convert(&figure, from, to);
        if (!isnan(figure)) value_put_number(converted, name, figure);
    }
    return converted;
}

bool metric_is_built_in(const char *metric) {
    return text_index(metric, (const char *[]){"wall_time", "user_time", "system_time", "peak_memory", NULL}) >= 0;
}

bool case_trial_counts(const Case *subject, size_t position) {
    if (subject->trials[position].is_outdated) return false;
    return position + 1 == subject->trial_count ||
           subject->trials[position + 1].number != subject->trials[position].number;
}

double share_of(const Value *percentage, double otherwise) {
    double number;
    return value_is(percentage, VALUE_TEXT) && number_prefix(percentage->text, percentage->length, &number)
               ? number / 100
               : otherwise;
}

void warnings_add(Value *warnings, const char *warning) {
    enum { MOST_WARNINGS = 100 };
    if (warnings->length >= MOST_WARNINGS) warning = "further warnings are left out";
    for (size_t i = 0; i < warnings->length; i++)
        if (!strcmp(value_at(warnings, i)->text, warning)) return;
    value_push_text(warnings, warning);
}

char *case_id(Arena *arena, const char *class_name, const char *method, const Value *params) {
    Buffer id = {0};
    if (class_name) buffer_format(&id, "%s.", class_name);
    buffer_add_text(&id, method);
    for (size_t i = 0; i < value_count(params); i++) {
        buffer_add_byte(&id, i ? ',' : '[');
        buffer_add_text(&id, value_key_at(params, i)->text);
        buffer_add_byte(&id, '=');
        buffer_add_text(&id, value_to_text(arena, value_at(params, i)));
    }
    if (value_count(params)) buffer_add_byte(&id, ']');
    return buffer_finish(&id, arena);
}

Case case_child(Arena *arena, const Case *parent, const char *method, const Value *params, const Value *extra) {
    return (Case){.parent_row = parent->row,
                  .id = case_id(arena, parent->class_name, method, params),
                  .class_name = parent->class_name,
                  .method = method,
                  .parent = parent->id,
                  .device = parent->device,
                  .variant = parent->variant,
                  .params = params,
                  .extra = extra};
}

static int by_text(const void *left, const void *right) { return strcmp(*(char *const *)left, *(char *const *)right); }

char *case_key(Arena *arena, const Case *subject) {
    size_t count = value_count(subject->params);
    const char **names = arena_allocate(arena, count * sizeof *names);
    for (size_t i = 0; i < count; i++) names[i] = value_key_at(subject->params, i)->text;
    qsort(names, count, sizeof *names, by_text);
    Value *sorted = value_map(arena);
    for (size_t i = 0; i < count; i++) value_put(sorted, names[i], value_get(subject->params, names[i]));
    return case_id(arena, subject->class_name, subject->method, sorted);
}
