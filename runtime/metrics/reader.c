#include "metrics/reader.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "metrics/expressions.h"
#include "metrics/reach.h"
#include "metrics/records.h"
#include "metrics/sources.h"

static void note_problem(MetricReader *reader, const char *problem) {
    if (!reader->problem) reader->problem = arena_text(reader->builder->arena, problem);
}

static void warn(const MetricReader *reader, const char *warning) {
    warnings_add(reader->builder->own->trial.warnings, warning);
}

static int64_t microseconds(struct timespec time) { return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000; }

/* Files are stamped by a clock that ticks every few milliseconds, so a write within the same tick would not show. */
static void await_tick_after(int64_t time) {
    struct timespec now;
    for (int tries = 0; tries < 20; tries++) {
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
        if (microseconds(now) > time || !interrupt_sleep(0.001)) break;
    }
}

static uint64_t hash_bytes_before(const char *path, int64_t offset) {
    char bytes[4096];
    size_t wanted = offset < (int64_t)sizeof bytes ? (size_t)offset : sizeof bytes;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return 0;
    ssize_t got = pread(descriptor, bytes, wanted, offset - (int64_t)wanted);
    close(descriptor);
    return text_hash(bytes, got > 0 ? (size_t)got : 0);
}

static void note_state_before(const MetricReader *reader, MetricFile *file) {
    await_tick_after(reader->setup_ended);
    if (stat(file->path, &file->before) != 0) return;
    await_tick_after(microseconds(file->before.st_ctim));
    file->before_hash = hash_bytes_before(file->path, file->before.st_size);
}

/* A NULL `name` is the attempt's output. */
static MetricFile *file_for(MetricReader *reader, const Value *name) {
    const Location *device = &reader->context->device;
    Arena *arena = reader->builder->arena;
    const char *path = name ? path_join(arena, device->directory, expand_text(&device->scope, name)) : NULL;
    for (size_t i = 0; i < reader->file_count; i++)
        if (text_equal(reader->files[i].path, path)) return &reader->files[i];
    MetricFile *file = ARENA_APPEND(arena, reader->files, reader->file_count);
    file->path = path;
    if (path && !device->is_remote) note_state_before(reader, file);
    return file;
}

static const char *format_of(const Value *parser) {
    return value_is_scalar(parser) ? parser->text : value_get_text(parser, "format");
}

static void add_parser(MetricReader *reader, const Value *parser) {
    MetricFile *file = file_for(reader, value_get(parser, "file"));
    *ARENA_APPEND(reader->builder->arena, file->parsers, file->parser_count) = parser;
}

/* A step's parser without a file reads that step's own output, as soon as the step has ended. */
static void add_file_parsers(MetricReader *reader, Steps steps) {
    for (size_t i = 0; i < steps.count; i++) {
        const Value *parsers = steps.items[i].parsers;
        for (size_t j = 0; j < value_count(parsers); j++)
            if (value_get(value_at(parsers, j), "file")) add_parser(reader, value_at(parsers, j));
    }
}

void metric_reader_begin(MetricReader *reader) {
    const Settings *settings = reader->context->settings;
    for (size_t i = 0; i < settings->metric_count; i++) {
        const Metric *metric = &settings->metrics[i];
        /* Made now, the samples keep the recipe's order, whatever order the output has them in. */
        trial_builder_sample(reader->builder, reader->builder->own, metric->name);
        if (!metric->match && !metric->json) continue;
        MetricFile *file = file_for(reader, metric->file);
        *ARENA_APPEND(reader->builder->arena, file->metrics, file->metric_count) = metric;
    }
    for (size_t i = 0; i < value_count(settings->parsers); i++) add_parser(reader, value_at(settings->parsers, i));
    add_file_parsers(reader, settings->before);
    add_file_parsers(reader, settings->run);
    add_file_parsers(reader, settings->after);
}

void metric_reader_note_cleared_files(MetricReader *reader) {
    for (size_t i = 0; i < reader->file_count; i++) {
        MetricFile *file = &reader->files[i];
        if (file->path && file_size(file->path) < file->before.st_size) file->before = (struct stat){0};
    }
}

bool metric_reader_reads_output(const MetricReader *reader) {
    for (size_t i = 0; i < reader->file_count; i++)
        if (!reader->files[i].path) return true;
    return false;
}

static bool take_with_children(void *context, const Value *emitted, Error *error) {
    TrialBuilder *builder = context;
    if (value_get(emitted, "run")) return true;
    const Value *name = value_get(emitted, "case");
    CaseBuilder *owner = builder->own;
    if (name)
        owner = trial_builder_case(builder, value_to_text(builder->arena, name), value_get(emitted, "params"), error);
    return owner && records_add_repetition(builder, owner, emitted, error);
}

static bool take_as_own(void *context, const Value *emitted, Error *error) {
    TrialBuilder *builder = context;
    if (value_get(emitted, "run")) return true;
    return records_add_repetition(builder, builder->own, emitted, error);
}

static void run_parser(MetricReader *reader, const Value *parser, Part part) {
    Sink sink = {reader->builder, value_get_flag(parser, "children", true) ? take_with_children : take_as_own};
    Value *about = value_map(reader->builder->arena);
    value_put_text(about, "format", format_of(parser));
    value_put(about, "with", value_get(parser, "with"));
    value_put(about, "is_optional", value_get(parser, "optional"));
    value_put(about, "is_partial", value_flag(about->arena, reader->is_partial));
    Error error;
    if (!reader->lua->parse(reader->interpreter, part, about, sink, &error)) note_problem(reader, error.message);
}

/* `parts` is one file, or standard output and then standard error. A parser gets those two as one. */
static void read_parts(MetricReader *reader, const MetricFile *file, const Part *parts, size_t count) {
    Error error;
    if (!sources_read(reader->builder, parts, count, file->metrics, file->metric_count, &error))
        note_problem(reader, error.message);
    Part whole = parts[0];
    if (count > 1) {
        whole.name = "the output";
        whole.sequel = parts[1].path;
    }
    for (size_t i = 0; i < file->parser_count; i++) run_parser(reader, file->parsers[i], whole);
}

void metric_reader_read_step(MetricReader *reader, const Step *step, Part printed) {
    for (size_t i = 0; i < value_count(step->parsers); i++)
        if (!value_get(value_at(step->parsers, i), "file")) run_parser(reader, value_at(step->parsers, i), printed);
}

/* The path of the host's copy of a file of the device. It may not exist. */
static const char *host_copy(MetricReader *reader, const char *path) {
    const StepContext *context = reader->context;
    Arena *arena = context->arena;
    if (!context->device.is_remote) return path;
    /* The output folder has come to the host already. */
    const char *folder = arena_format(arena, "%s/", context->device.output_directory);
    if (text_starts(path, folder)) return path_join(arena, context->host.output_directory, path + strlen(folder));
    const char *copy = arena_format(arena, "%s.%d.pulled", context->host.output_directory, ++reader->pulled_count);
    Error error;
    if (!reader->puller.pull(reader->puller.context, path, copy, arena, &error)) note_problem(reader, error.message);
    return copy;
}

static bool is_required(const MetricFile *file) {
    for (size_t i = 0; i < file->metric_count; i++)
        if (!file->metrics[i]->is_optional) return true;
    for (size_t i = 0; i < file->parser_count; i++)
        if (!value_get_flag(file->parsers[i], "optional", false)) return true;
    return false;
}

/* A file from before the run, or from the class's set-up, may be meant to be read as it is. */
static bool is_from_earlier_trial(const MetricReader *reader, const struct stat *status) {
    enum { TICK_MICROSECONDS = 10000 };
    int64_t changed = microseconds(status->st_ctim);
    bool is_from_setup = reader->context->settings->setup.count &&
                         changed > reader->setup_started - TICK_MICROSECONDS && changed <= reader->setup_ended;
    return changed > reader->run_started && !is_from_setup;
}

static bool is_unchanged(const MetricFile *file, const struct stat *now) {
    return now->st_ino == file->before.st_ino && now->st_size == file->before.st_size &&
           microseconds(now->st_ctim) == microseconds(file->before.st_ctim);
}

static bool is_appended_to(const MetricFile *file, const char *path, const struct stat *now) {
    if (now->st_ino != file->before.st_ino || !file->before.st_size) return false;
    return now->st_size > file->before.st_size && hash_bytes_before(path, file->before.st_size) == file->before_hash;
}

static void note_unwritten(MetricReader *reader, const MetricFile *file, const char *detail) {
    if (!is_required(file)) return;
    const char *wanted = file->metric_count ? file->metrics[0]->name : format_of(file->parsers[0]);
    note_problem(reader,
                 arena_format(reader->builder->arena, "%s: the trial did not write %s%s", wanted, file->path, detail));
}

static void read_file(MetricReader *reader, MetricFile *file, const char *host_path, const struct stat *now) {
    Arena *arena = reader->builder->arena;
    Part part = {.path = host_path, .name = path_name(file->path)};
    file->is_read = true;
    if (is_appended_to(file, host_path, now)) {
        part.offset = file->before.st_size;
        warn(reader, arena_format(arena,
                                  "%s seems to be appended to, so only each trial's own part was read; a "
                                  "file in {{output_dir}} leaves no doubt",
                                  part.name));
    }
    if (S_ISREG(now->st_mode)) read_parts(reader, file, &part, 1);
    else note_problem(reader, arena_format(arena, "%s is not a plain file", host_path));
}

static void read_file_if_written(MetricReader *reader, MetricFile *file) {
    const char *path = host_copy(reader, file->path);
    struct stat now;
    if (stat(path, &now) == 0 && !is_unchanged(file, &now)) read_file(reader, file, path, &now);
}

static void read_file_at_last(MetricReader *reader, MetricFile *file) {
    const char *path = host_copy(reader, file->path);
    struct stat now;
    if (stat(path, &now) != 0) {
        note_unwritten(reader, file, "");
    } else if (!is_unchanged(file, &now)) {
        read_file(reader, file, path, &now);
    } else if (is_from_earlier_trial(reader, &now)) {
        note_unwritten(reader, file, ", which is left from an earlier one");
    } else {
        warn(reader, arena_format(reader->builder->arena, "%s was read, but no trial wrote it", path_name(file->path)));
        read_file(reader, file, path, &now);
    }
}

static void read_output(MetricReader *reader, MetricFile *file, const char *output_path, const char *errors_path) {
    Part streams[] = {{.path = output_path, .name = "standard output", .is_raw = true},
                      {.path = errors_path, .name = "standard error", .is_raw = true}};
    file->is_read = true;
    if (file_size(output_path) >= 0) read_parts(reader, file, streams, file_size(errors_path) > 0 ? 2 : 1);
}

void metric_reader_read_early(MetricReader *reader, const char *output_path, const char *errors_path) {
    for (size_t i = 0; i < reader->file_count; i++) {
        MetricFile *file = &reader->files[i];
        if (!file->path) read_output(reader, file, output_path, errors_path);
        else if (reader->context->settings->after.count) read_file_if_written(reader, file);
    }
}

/* A file of records with a bad line stays, so that it can be looked at. */
static void read_records(MetricReader *reader, const char *path) {
    if (file_size(path) < 0) return;
    Error error;
    if (sources_read_records(reader->builder, path, "$TARE_METRICS", &error)) unlink(path);
    else note_problem(reader, error.message);
}

static const char *why_missing(TrialBuilder *builder, const Metric *metric) {
    Arena *arena = builder->arena;
    size_t seen = sample_builder_count(trial_builder_sample(builder, builder->own, metric->name));
    if (seen) return arena_format(arena, "skip leaves none of its %zu value(s)", seen);
    if (metric->match)
        return arena_format(arena, "no line of %s matches", metric->file ? metric->file->text : "the output");
    if (metric->json) return arena_format(arena, "the JSON has no value at \"%s\"", metric->json);
    return "the trial did not report it, and the recipe gives no match, json or expr";
}

static void require_declared_metrics(MetricReader *reader) {
    TrialBuilder *builder = reader->builder;
    for (size_t i = 0; i < builder->settings->metric_count; i++) {
        const Metric *metric = &builder->settings->metrics[i];
        if (metric->expression || metric->reach.series || trial_builder_has_metric(builder, metric)) continue;
        if (!metric->is_optional)
            note_problem(reader, arena_format(builder->arena, "%s: %s", metric->name, why_missing(builder, metric)));
        else if (metric->reduction.kind == REDUCE_COUNT)
            trial_add_sample(builder->arena, &builder->own->trial,
                             sample_new(metric->name, metric->unit, metric->better, ORIGIN_BENCHMARK, 0));
    }
}

void metric_reader_finish(MetricReader *reader, const Value *readings) {
    const StepContext *context = reader->context;
    for (size_t i = 0; i < reader->file_count; i++)
        if (!reader->files[i].is_read) read_file_at_last(reader, &reader->files[i]);
    if (context->device.is_remote) read_records(reader, host_copy(reader, context->device.metrics_path));
    read_records(reader, context->host.metrics_path);

    /* A bad reading is not the benchmark's fault, so it is an error and not a failure. */
    Error error;
    if (!records_add_readings(reader->builder, readings, &error))
        trial_fail_once(&reader->builder->own->trial, STATUS_ERROR, arena_text(context->arena, error.message));
    if (!trial_builder_reduce(reader->builder, &error)) note_problem(reader, error.message);
    require_declared_metrics(reader);
    if (!reach_compute(reader->builder, &error)) note_problem(reader, error.message);
    Calculator calculator = {reader->builder, &context->host.scope, reader->lua, reader->interpreter};
    if (!expressions_compute(&calculator, &error)) note_problem(reader, error.message);
}
