#include "engine/harvest.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/sources.h"

static void note(Harvest *harvest, bool ok, const Error *error) {
    if (!ok && !harvest->problem) harvest->problem = arena_text(harvest->scene->arena, error->message);
}

static int64_t microseconds(struct timespec time) { return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000; }

/* Files are stamped by a clock that ticks every few milliseconds; a write within the same tick would not show. */
static void await_tick_after(int64_t time) {
    struct timespec now;
    for (int tries = 0; tries < 20; tries++) {
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
        if (microseconds(now) > time || !interrupt_sleep(0.001)) break;
    }
}

static uint64_t hash_before(const char *path, int64_t offset) {
    char bytes[4096];
    size_t wanted = offset < (int64_t)sizeof bytes ? (size_t)offset : sizeof bytes;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return 0;
    ssize_t got = pread(descriptor, bytes, wanted, offset - (int64_t)wanted);
    close(descriptor);
    return text_hash(bytes, got > 0 ? (size_t)got : 0);
}

static void add_metric(Harvest *harvest, const Metric *metric) {
    const Site *site = &harvest->scene->device;
    Arena *arena = harvest->scene->arena;
    const char *path = metric->file ? path_join(arena, site->directory, expand_text(&site->scope, metric->file)) : NULL;
    size_t position = 0;
    while (position < harvest->file_count && !text_equal(harvest->files[position].path, path)) position++;
    MetricFile *file = position < harvest->file_count ? &harvest->files[position]
                                                      : ARENA_APPEND(arena, harvest->files, harvest->file_count);
    file->path = path;
    *ARENA_APPEND(arena, file->metrics, file->metric_count) = metric;
    if (!path || site->is_remote) return;
    await_tick_after(harvest->stage->ready_time);
    if (stat(path, &file->before) != 0) return;
    await_tick_after(microseconds(file->before.st_ctim));
    file->ending = hash_before(path, file->before.st_size);
}

void harvest_begin(Harvest *harvest) {
    const Settings *settings = harvest->scene->settings;
    for (const Metric *metric = settings->metrics; metric < settings->metrics + settings->metric_count; metric++) {
        collector_reading(harvest->collector, harvest->collector->groups[0], metric->name); /* for the recipe's order */
        if (metric->match || metric->json) add_metric(harvest, metric);
    }
}

bool harvest_reads_output(const Harvest *harvest) {
    for (size_t i = 0; i < harvest->file_count; i++)
        if (!harvest->files[i].path) return true;
    return false;
}

/* The host's copy of a file of the device. It may not exist. */
static const char *fetch(Harvest *harvest, const char *path) {
    const Scene *scene = harvest->scene;
    if (!scene->device.is_remote) return path;
    const char *folder = arena_format(scene->arena, "%s/", scene->device.output_directory);
    if (text_starts(path, folder)) return path_join(scene->arena, scene->host.output_directory, path + strlen(folder));
    const char *copy =
        arena_format(scene->arena, "%s.%d.pulled", scene->host.output_directory, harvest->station->serial++);
    Error error;
    note(harvest, station_copy(harvest->station, "pull", path, copy, scene->arena, &error), &error);
    return copy;
}

static bool is_needed(const MetricFile *file) {
    for (size_t i = 0; i < file->metric_count; i++)
        if (!file->metrics[i]->is_optional) return true;
    return false;
}

/* A file from before the run, or from the class's set-up, may be meant to be read as it is. */
static bool is_from_a_trial(const Harvest *harvest, int64_t changed) {
    enum { TICK_MICROSECONDS = 10000 };
    const Stage *stage = harvest->stage;
    bool is_from_setup = stage->owner->settings.setup.count && changed > stage->start_time - TICK_MICROSECONDS &&
                         changed <= stage->ready_time;
    return changed > harvest->station->shared->job->run->started && !is_from_setup;
}

static void read_parts(Harvest *harvest, const MetricFile *file, const Part *parts, size_t count) {
    Error error;
    note(harvest, sources_read(harvest->collector, parts, count, file->metrics, file->metric_count, &error), &error);
}

static void read_file(Harvest *harvest, MetricFile *file, bool is_last_chance) {
    Arena *arena = harvest->scene->arena;
    Value *warnings = harvest->collector->groups[0]->trial.warnings;
    Part part = {fetch(harvest, file->path), path_name(file->path), 0};
    struct stat now;
    Error error;
    bool exists = stat(part.path, &now) == 0, is_same = exists && now.st_ino == file->before.st_ino;
    bool is_stale = is_same && now.st_size == file->before.st_size &&
                    microseconds(now.st_ctim) == microseconds(file->before.st_ctim);
    if ((!exists || is_stale) && !is_last_chance) return;
    file->is_read = true;
    if (!exists || (is_stale && is_from_a_trial(harvest, microseconds(now.st_ctim)))) {
        fail_input(&error, "%s: the trial did not write %s%s", file->metrics[0]->name, file->path,
                   exists ? ", which is left from an earlier one" : "");
        note(harvest, !is_needed(file), &error);
        return;
    }
    if (is_stale) warnings_add(warnings, arena_format(arena, "%s was read, but no trial wrote it", part.name));
    if (is_same && file->before.st_size && now.st_size > file->before.st_size &&
        hash_before(part.path, file->before.st_size) == file->ending) {
        part.offset = file->before.st_size;
        warnings_add(warnings, arena_format(arena,
                                            "%s seems to be appended to, so only each trial's own part was read; a "
                                            "file in {{output_dir}} leaves no doubt",
                                            part.name));
    }
    if (S_ISREG(now.st_mode)) read_parts(harvest, file, &part, 1);
    else note(harvest, fail_input(&error, "%s is not a plain file", part.path), &error);
}

static void read_output(Harvest *harvest, MetricFile *file) {
    Part streams[] = {{harvest->log, "standard output", 0}, {harvest->errors, "standard error", 0}};
    size_t first = file_size(streams[0].path) <= 0, end = file_size(streams[1].path) > 0 ? 2 : 1;
    file->is_read = true;
    if (first < end) read_parts(harvest, file, streams + first, end - first);
}

void harvest_early(Harvest *harvest) {
    for (MetricFile *file = harvest->files; file < harvest->files + harvest->file_count; file++) {
        if (!file->path) read_output(harvest, file);
        else if (harvest->scene->settings->after.count) read_file(harvest, file, false);
    }
}

static void read_records(Harvest *harvest, const char *path) {
    if (file_size(path) < 0) return;
    Error error;
    bool ok = sources_read_records(harvest->collector, path, "$TARE_METRICS", &error);
    note(harvest, ok, &error);
    if (ok) unlink(path); /* one with a bad line stays, to be looked at */
}

static void add_values(Value *metrics, const Trial *trial) {
    for (size_t i = 0; i < trial->sample_count; i++) {
        const Sample *sample = &trial->samples[i];
        if (isnan(sample->value)) value_put_text(metrics, sample->metric, sample->text);
        else value_put_number(metrics, sample->metric, sample->value);
    }
}

typedef enum { COMPUTED, LACKS_INPUT, WENT_WRONG } Computation;

static Computation compute(Harvest *harvest, const Metric *metric, Group *group, Error *error) {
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
static Computation compute_everywhere(Harvest *harvest, const Metric *metric, Error *error) {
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
static void compute_all(Harvest *harvest) {
    const Settings *settings = harvest->collector->settings;
    Error first = {0}, error;
    for (bool has_gained = true; has_gained;) {
        has_gained = false;
        first.message[0] = '\0';
        for (const Metric *metric = settings->metrics; metric < settings->metrics + settings->metric_count; metric++) {
            if (!metric->expression || collector_has(harvest->collector, metric->name)) continue;
            Computation outcome = compute_everywhere(harvest, metric, &error);
            has_gained |= outcome == COMPUTED;
            if (outcome == WENT_WRONG) note(harvest, false, &error);
            if (outcome == LACKS_INPUT && !metric->is_optional && !*first.message) first = error;
        }
    }
    note(harvest, !*first.message, &first);
}

static void require_declared(Harvest *harvest) {
    Collector *collector = harvest->collector;
    Group *own = collector->groups[0];
    for (size_t i = 0; i < collector->settings->metric_count; i++) {
        const Metric *metric = &collector->settings->metrics[i];
        if (metric->expression || collector_has(collector, metric->name)) continue;
        if (metric->is_optional && metric->reduction.kind == REDUCE_COUNT)
            *ARENA_APPEND(collector->arena, own->trial.samples, own->trial.sample_count) =
                sample_new(metric->name, metric->unit, metric->better, 0);
        const Reading *reading = collector_reading(collector, own, metric->name);
        size_t seen = reading->values.count + reading->texts->length;
        Error error;
        if (seen) fail_input(&error, "%s: skip leaves none of its %zu value(s)", metric->name, seen);
        else if (metric->match)
            fail_input(&error, "%s: no line of %s matches", metric->name,
                       metric->file ? metric->file->text : "the output");
        else if (metric->json) fail_input(&error, "%s: the JSON has no value at \"%s\"", metric->name, metric->json);
        else
            fail_input(&error, "%s: the trial did not report it, and the recipe gives no match, json or expr",
                       metric->name);
        note(harvest, metric->is_optional, &error);
    }
}

const char *harvest_finish(Harvest *harvest) {
    const Scene *scene = harvest->scene;
    for (size_t i = 0; i < harvest->file_count; i++)
        if (!harvest->files[i].is_read) read_file(harvest, &harvest->files[i], true);
    if (scene->device.is_remote) read_records(harvest, fetch(harvest, scene->device.metrics_path));
    read_records(harvest, scene->host.metrics_path);
    Error error;
    note(harvest, collector_reduce(harvest->collector, &error), &error);
    require_declared(harvest);
    compute_all(harvest);
    return harvest->problem;
}
