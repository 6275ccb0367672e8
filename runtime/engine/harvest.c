#include "engine/harvest.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/number.h"
#include "base/text.h"
#include "engine/expressions.h"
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

static MetricFile *file_for(Harvest *harvest, const Value *name) {
    const Site *site = &harvest->scene->device;
    Arena *arena = harvest->scene->arena;
    const char *path = name ? path_join(arena, site->directory, expand_text(&site->scope, name)) : NULL;
    for (size_t i = 0; i < harvest->file_count; i++)
        if (text_equal(harvest->files[i].path, path)) return &harvest->files[i];
    MetricFile *file = ARENA_APPEND(arena, harvest->files, harvest->file_count);
    file->path = path;
    if (!path || site->is_remote) return file;
    await_tick_after(harvest->stage->ready_time);
    if (stat(path, &file->before) != 0) return file;
    await_tick_after(microseconds(file->before.st_ctim));
    file->ending = hash_before(path, file->before.st_size);
    return file;
}

static const char *format_of(const Value *parser) {
    return value_is_scalar(parser) ? parser->text : value_get_text(parser, "format");
}

/* A step's parser of its own output is not among these: harvest_step reads that. */
static void add_parsers(Harvest *harvest, const Value *parsers, bool is_of_a_step) {
    for (size_t i = 0; i < value_count(parsers); i++) {
        const Value *name = value_get(value_at(parsers, i), "file");
        if (!name && is_of_a_step) continue;
        MetricFile *file = file_for(harvest, name);
        *ARENA_APPEND(harvest->scene->arena, file->parsers, file->parser_count) = value_at(parsers, i);
    }
}

void harvest_begin(Harvest *harvest) {
    const Settings *settings = harvest->scene->settings;
    for (const Metric *metric = settings->metrics; metric < settings->metrics + settings->metric_count; metric++) {
        collector_reading(harvest->collector, harvest->collector->groups[0], metric->name); /* for the recipe's order */
        MetricFile *file = metric->match || metric->json ? file_for(harvest, metric->file) : NULL;
        if (file) *ARENA_APPEND(harvest->scene->arena, file->metrics, file->metric_count) = metric;
    }
    add_parsers(harvest, settings->parsers, false);
    const Steps lists[] = {settings->before, settings->run, settings->after};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i].count; j++) add_parsers(harvest, lists[i].items[j].parsers, true);
}

void harvest_after_hook(Harvest *harvest) {
    for (MetricFile *file = harvest->files; file < harvest->files + harvest->file_count; file++)
        if (file->path && file_size(file->path) < file->before.st_size) file->before = (struct stat){0};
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
    for (size_t i = 0; i < file->parser_count; i++)
        if (!value_get_flag(file->parsers[i], "optional", false)) return true;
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

static bool take_finding(void *context, const Value *finding, Error *error) {
    Collector *collector = context;
    const Value *name = value_get(finding, "case");
    if (value_get(finding, "run")) return true;
    Group *group =
        collector_group(collector, name ? value_to_text(collector->arena, name) : NULL, value_get(finding, "params"));
    return collector_add_finding(collector, group, finding, error);
}

static bool take_as_own(void *context, const Value *finding, Error *error) {
    Collector *collector = context;
    return value_get(finding, "run") || collector_add_finding(collector, collector->groups[0], finding, error);
}

static void parse_parts(Harvest *harvest, const Value *parser, const Part *parts, size_t count) {
    const Station *station = harvest->station;
    Sink sink = {harvest->collector, value_get_flag(parser, "children", true) ? take_finding : take_as_own};
    Part both = {parts->path, count > 1 ? "the output" : parts->name, parts->offset, parts->is_raw,
                 count > 1 ? parts[1].path : NULL};
    Value *about = value_map(harvest->scene->arena);
    value_put_text(about, "format", format_of(parser));
    value_put(about, "with", value_get(parser, "with"));
    value_put(about, "is_optional", value_get(parser, "optional"));
    value_put(about, "is_partial", value_flag(about->arena, harvest->has_failed));
    Error error;
    note(harvest, station->shared->job->lua.parse(station->session, both, about, sink, &error), &error);
}

static void read_parts(Harvest *harvest, const MetricFile *file, const Part *parts, size_t count) {
    Error error;
    note(harvest, sources_read(harvest->collector, parts, count, file->metrics, file->metric_count, &error), &error);
    for (size_t i = 0; i < file->parser_count; i++) parse_parts(harvest, file->parsers[i], parts, count);
}

void harvest_step(Harvest *harvest, const Step *step, Part printed) {
    for (size_t i = 0; i < value_count(step->parsers); i++)
        if (!value_get(value_at(step->parsers, i), "file"))
            parse_parts(harvest, value_at(step->parsers, i), &printed, 1);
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
        fail_input(&error, "%s: the trial did not write %s%s",
                   file->metric_count ? file->metrics[0]->name : format_of(file->parsers[0]), file->path,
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
    Part streams[] = {{harvest->log, "standard output", 0, true}, {harvest->errors, "standard error", 0, true}};
    file->is_read = true;
    if (file_size(harvest->log) >= 0) read_parts(harvest, file, streams, file_size(harvest->errors) > 0 ? 2 : 1);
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
    note(harvest, expressions_compute(harvest, &error), &error);
    return harvest->problem;
}
