#include "engine/attempt.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "engine/instruments.h"
#include "engine/process_samples.h"
#include "metrics/reader.h"

enum { LARGE_LOG_BYTES = 32 << 20 };

struct Attempt {
    AttemptSpec spec;
    DeviceSession *session;
    const Settings *settings;
    Arena *arena;
    StepContext context;
    TrialBuilder *builder;
    Trial *trial;
    MetricReader reader;
    Instruments instruments;

    int file_number;
    const char *log;
    /* Where metrics read the output, standard error has a file of its own until they have. In one file, a buffered
       line that is flushed in halves would be spliced with the other stream's: "loss 2" and "2026-01-31 ...". */
    const char *errors;
    bool reads_output;
    bool writes_own_profile;
    struct timespec old_profile; /* when that file had last been written before the attempt */

    bool has_folder;      /* without its output folder, nothing runs */
    bool has_inputs;      /* `before` has passed, and what it needs is on the device */
    size_t started_steps; /* of the timed ones */
    bool has_step_in_flight;
    RunningStep running;
    int64_t step_log_start; /* where that step's output starts in the log */
    Outcome total;          /* of the timed steps so far */
};

static bool is_passing(const Attempt *attempt) { return attempt->trial->status == STATUS_OK; }

static void take_status(const Attempt *attempt, StepStatus status) {
    trial_fail_once(attempt->trial, status.status, status.message);
}

/* For a cause that is likelier than whatever the command made of it. */
static void override_status(const Attempt *attempt, Status status, const char *message) {
    attempt->trial->status = status;
    attempt->trial->message = message;
}

static void read_step_output(Attempt *attempt, const Step *step, const char *log, const char *name, int64_t start) {
    if (attempt->spec.purpose != ATTEMPT_TIMED) return;
    metric_reader_read_step(&attempt->reader, step, (Part){.path = log, .name = name, .offset = start, .is_raw = true});
}

static void run_hook(Attempt *attempt, Steps steps, const char *hook) {
    ClassInstance *instance = attempt->spec.instance;
    for (size_t i = 0; i < steps.count; i++) {
        int64_t log_start = file_length(instance->log);
        StepStatus status = class_run_trial_hook(instance, &attempt->context, &steps.items[i], hook, attempt->log);
        take_status(attempt, status);
        if (status.status != STATUS_OK) return;
        read_step_output(attempt, &steps.items[i], instance->log, hook, log_start);
    }
}

/* `send` goes to a remote device's working folder. */
static void send_inputs(const Attempt *attempt) {
    const StepContext *context = &attempt->context;
    Arena *arena = attempt->arena;
    for (size_t i = 0; is_passing(attempt) && i < value_count(attempt->settings->sent); i++) {
        const char *name = expand_text(&context->host.scope, value_at(attempt->settings->sent, i));
        const char *from = path_join(arena, context->host.directory, name);
        const char *to = path_join(arena, context->device.directory, path_name(from));
        Error error;
        if (file_size(from) < 0)
            trial_fail_once(attempt->trial, STATUS_FAILED, arena_format(arena, "there is no %s to send", from));
        else if (!session_push(attempt->session, from, to, arena, &error))
            trial_fail_once(attempt->trial, STATUS_ERROR, arena_text(arena, error.message));
    }
}

/* `fetch` comes from a remote device to the trial's output folder. */
static void fetch_outputs(const Attempt *attempt) {
    const StepContext *context = &attempt->context;
    Arena *arena = attempt->arena;
    for (size_t i = 0; is_passing(attempt) && i < value_count(attempt->settings->fetched); i++) {
        const char *name = expand_text(&context->device.scope, value_at(attempt->settings->fetched, i));
        const char *from = path_join(arena, context->device.directory, name);
        const char *to = path_join(arena, context->host.output_directory, path_name(from));
        Error error;
        if (!session_pull(attempt->session, from, to, arena, &error))
            trial_fail_once(attempt->trial, STATUS_ERROR, arena_text(arena, error.message));
        else if (file_size(to) < 0)
            trial_fail_once(attempt->trial, STATUS_FAILED, arena_format(arena, "there is no %s to fetch", from));
    }
}

static bool pull_for_reader(void *session, const char *from, const char *to, Arena *arena, Error *error) {
    return session_pull(session, from, to, arena, error);
}

static void begin_reading(Attempt *attempt, const char *stem) {
    const RunConfig *config = attempt->session->recorder->config;
    attempt->reader = (MetricReader){
        .builder = attempt->builder,
        .context = &attempt->context,
        .lua = &config->lua.metrics,
        .interpreter = attempt->session->interpreter,
        .puller = {attempt->session, pull_for_reader},
        .run_started = config->run->started,
        .setup_started = attempt->spec.instance->setup_started,
        .setup_ended = attempt->spec.instance->setup_ended,
    };
    metric_reader_begin(&attempt->reader);
    attempt->reads_output = metric_reader_reads_output(&attempt->reader);
    if (attempt->reads_output) attempt->errors = arena_format(attempt->arena, "%s.errors", stem);
}

static Attempt *attempt_new(AttemptSpec spec, Arena *arena) {
    Attempt *attempt = arena_allocate(arena, sizeof *attempt);
    attempt->spec = spec;
    if (spec.planned->method->settings.output == OUTPUT_DISCARD) attempt->spec.discards_output = true;
    attempt->session = spec.instance->session;
    attempt->settings = &spec.planned->method->settings;
    attempt->arena = arena;
    attempt->builder = trial_builder_new(arena, attempt->settings);
    attempt->trial = &attempt->builder->own->trial;
    attempt->trial->number = spec.number;
    attempt->trial->started = clock_now();
    attempt->instruments = (Instruments){.session = attempt->session,
                                         .context = &attempt->context,
                                         .trial = attempt->trial,
                                         .is_timed = spec.purpose == ATTEMPT_TIMED || spec.purpose == ATTEMPT_WARM_UP,
                                         .usual_seconds = spec.usual_seconds,
                                         .is_in_duet = spec.duet_size > 0};

    attempt->file_number = session_take_file_number(attempt->session);
    const char *stem = session_file_stem(attempt->session, attempt->file_number, arena);
    StepOwner owner = {attempt->settings,
                       spec.instance->service.port,
                       spec.planned,
                       spec.number,
                       stem,
                       spec.purpose == ATTEMPT_PROFILED,
                       spec.duet_size > 0};
    attempt->context = step_context_new(attempt->session, owner, arena);
    attempt->log = attempt->errors = arena_format(arena, "%s.log", stem);
    return attempt;
}

static const char *own_profile_path(const Attempt *attempt) {
    const Location *device = &attempt->context.device;
    return path_join(attempt->arena, device->directory,
                     expand_text(&device->scope, value_get(attempt->settings->profiler, "file")));
}

static struct timespec time_written(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtim : (struct timespec){0};
}

/* It is looked for after the `after` hook, which may be what writes it. One that is left from an earlier attempt may be
   the other side's. */
static void find_own_profile(Attempt *attempt) {
    Arena *arena = attempt->arena;
    const char *path = own_profile_path(attempt), *copy = path;
    Error error;
    if (attempt->context.device.is_remote) {
        copy = path_join(arena, attempt->context.host.output_directory, "pulled-profile");
        if (!session_pull(attempt->session, path, copy, arena, &error))
            trial_fail_once(attempt->trial, STATUS_ERROR, arena_text(arena, error.message));
    }
    struct timespec written = time_written(copy), old = attempt->old_profile;
    if (file_size(copy) < 0 || (written.tv_sec == old.tv_sec && written.tv_nsec == old.tv_nsec))
        trial_fail_once(attempt->trial, STATUS_FAILED, arena_format(arena, "the trial did not write %s", path));
    Value *profile = value_overlay(arena, attempt->settings->profiler, NULL);
    value_put(profile, "files", value_from_words(arena, (const char *[]){copy, NULL}));
    attempt->instruments.profile = profile;
}

/* A probe that opened only when its side started would let the other side run alone meanwhile. */
static void open_duet_probe(const Attempt *attempt) {
    Error error;
    if (!attempt->session->has_probe)
        trial_fail_once(attempt->trial, STATUS_ERROR, "a duet needs the probe, which cannot run on this device");
    else if (!session_device_probe(attempt->session, attempt->spec.probes, attempt->arena, &error))
        trial_fail_once(attempt->trial, STATUS_ERROR, arena_text(attempt->arena, error.message));
}

Attempt *attempt_prepare(AttemptSpec spec, Arena *arena) {
    Attempt *attempt = attempt_new(spec, arena);
    const char *folder = attempt->context.host.output_directory;
    attempt->has_folder = mkdir(folder, 0777) == 0 || errno == EEXIST;
    if (!attempt->has_folder) {
        trial_fail_once(attempt->trial, STATUS_ERROR, arena_format(arena, "cannot make the folder %s: %m", folder));
        return attempt;
    }
    begin_reading(attempt, folder);
    attempt->writes_own_profile = spec.purpose == ATTEMPT_PROFILED && !settings_profiler(attempt->settings);
    if (attempt->writes_own_profile && !attempt->context.device.is_remote)
        attempt->old_profile = time_written(own_profile_path(attempt));
    run_hook(attempt, attempt->settings->before, "before");
    metric_reader_note_cleared_files(&attempt->reader);
    if (attempt->context.device.is_remote) send_inputs(attempt);
    if (spec.duet_size) open_duet_probe(attempt);
    attempt->has_inputs = is_passing(attempt);
    if (!attempt->has_inputs) return attempt;

    instruments_before(&attempt->instruments, spec.instruments, spec.planned, attempt->log);
    /* Asking now also starts the service's peak afresh, so that the next answer is of this attempt alone. */
    double memory;
    if (is_passing(attempt) && attempt->settings->service)
        take_status(attempt, service_check(&spec.instance->service, attempt->log, &memory));
    return attempt;
}

/* A time-out is meant for a command that runs alone and at its own speed. */
static double stretched(const Attempt *attempt, double timeout) {
    return timeout * fmax((double)attempt->spec.duet_size, 1) * fmax(attempt->instruments.slowdown, 1);
}

/* The method's time-out is for all its steps together, and a step may have a shorter one of its own. */
static double seconds_left(const Attempt *attempt) {
    if (!attempt->settings->timeout) return INFINITY;
    return fmax(stretched(attempt, attempt->settings->timeout) - attempt->total.wall_time, 1e-6);
}

static bool has_shorter_timeout(const Attempt *attempt, const Step *step) {
    return step->timeout && stretched(attempt, step->timeout) < seconds_left(attempt);
}

static Command timed_command(const Attempt *attempt, const Step *step) {
    const Settings *settings = attempt->settings;
    Command command = step_command(&attempt->context, step);
    command.input = expand_text(&step_location(&attempt->context, step)->scope, settings->input);
    bool keeps_output = !attempt->spec.discards_output || attempt->reads_output || step->parsers;
    if (keeps_output) command.output = attempt->log;
    command.errors = attempt->errors;
    command.max_output = settings->max_output;
    if (attempt->reads_output) command.flags = RUN_WATCH_LOG;
    if (attempt->spec.duet_size) command.flags |= RUN_IN_DUET;
    if (attempt->instruments.reads_counters) command.flags |= RUN_WITH_COUNTERS;
    if (has_shorter_timeout(attempt, step)) command.timeout = stretched(attempt, step->timeout);
    else if (settings->timeout) command.timeout = seconds_left(attempt);
    return command;
}

static bool has_next_step(const Attempt *attempt) {
    return is_passing(attempt) && attempt->started_steps < attempt->settings->run.count;
}

void attempt_start(Attempt *attempt) {
    if (!has_next_step(attempt)) return;
    const Step *step = &attempt->settings->run.items[attempt->started_steps++];
    Command command = timed_command(attempt, step);
    if (!instruments_wrap(&attempt->instruments, step, &command)) return;
    attempt->has_step_in_flight = true;
    attempt->step_log_start = step->parsers ? file_length(attempt->log) : 0;
    attempt->running = step_start(attempt->session, attempt->spec.probes, &attempt->context, step, command);
}

static void take_step_ending(Attempt *attempt, const Step *step, size_t number, const Outcome *outcome) {
    /* A message names the recipe's time-out, and not what was left of it. */
    Command command = attempt->running.command;
    if (!has_shorter_timeout(attempt, step)) command.timeout = stretched(attempt, attempt->settings->timeout);
    StepStatus status = step_status(outcome, &command, attempt->arena);
    bool has_exited = outcome->ending == ENDED_BY_ITSELF && !outcome->signal;
    if (has_exited && outcome->exit_code && attempt->settings->ignores_exit_code) {
        status = STEP_PASSED;
        warnings_add(attempt->trial->warnings, "its exit code is not 0, and is ignored");
    }
    if (status.message && attempt->settings->run.count > 1)
        status.message = arena_format(attempt->arena, "step %zu: %s", number, status.message);
    take_status(attempt, status);

    attempt->trial->exit_code = has_exited ? outcome->exit_code : NO_EXIT_CODE;
    attempt->trial->signal = signal_name(outcome->signal, attempt->arena);
    attempt->reader.is_partial = !is_passing(attempt);
    warn_of_outcome(attempt->trial, outcome);
}

/* After the last step, the trial gets the probe's samples. */
bool attempt_finish_step(Attempt *attempt) {
    if (!attempt->has_step_in_flight) return false;
    const Step *step = &attempt->settings->run.items[attempt->started_steps - 1];
    Outcome outcome = step_wait(attempt->session, &attempt->running);
    attempt->has_step_in_flight = false;
    take_step_ending(attempt, step, attempt->started_steps, &outcome);
    bool has_run = outcome.ending < ENDED_NOT_STARTED;
    if (!has_run) return false;
    read_step_output(attempt, step, attempt->log, "the step's output", attempt->step_log_start);
    outcome_add(&attempt->total, &outcome);
    if (has_next_step(attempt)) return true;
    if (attempt->spec.duet_size) add_duet_samples(attempt->arena, attempt->trial, &attempt->total);
    else add_process_samples(attempt->arena, attempt->trial, &attempt->total);
    return false;
}

static void check_service_after(const Attempt *attempt) {
    double memory;
    StepStatus status = service_check(&attempt->spec.instance->service, attempt->errors, &memory);
    if (status.status == STATUS_OK) add_service_sample(attempt->arena, attempt->trial, memory);
    else if (attempt->trial->status != STATUS_INTERRUPTED) override_status(attempt, status.status, status.message);
}

void attempt_wait(Attempt *attempt) {
    if (!attempt->has_folder) return;
    while (attempt_finish_step(attempt)) attempt_start(attempt);
    if (attempt->started_steps && attempt->settings->service) check_service_after(attempt);
    if (attempt->context.device.is_remote) fetch_outputs(attempt);

    DeviceSession *session = attempt->session;
    if (session_job_is_ending(session, attempt->trial->status))
        override_status(attempt, STATUS_INTERRUPTED, "interrupted");
    if (!is_passing(attempt) && attempt->trial->status != STATUS_INTERRUPTED) session_diagnose(session);
    if (session->loss) override_status(attempt, STATUS_ERROR, session->loss);
}

static void append_errors_to_log(const Attempt *attempt) {
    Buffer last = {0};
    file_read_end(attempt->log, 0, 1, &last);
    bool needs_line_end = last.length && *last.data != '\n' && file_size(attempt->errors) > 0;
    buffer_free(&last);
    Error error;
    if (needs_line_end && !file_append(attempt->log, "\n", 1, &error)) return;
    if (file_append_file(attempt->log, attempt->errors, 0, &error)) unlink(attempt->errors);
}

/* What the program says of its own failure tells more than its exit code, or than a metric that is missing. */
static void take_reading_problems(const Attempt *attempt) {
    Trial *trial = attempt->trial;
    const char *reported = attempt->builder->reported_error;
    if (reported && trial->status == STATUS_FAILED && trial->exit_code > 0) trial->message = reported;
    if (reported) trial_fail_once(trial, STATUS_FAILED, reported);
    if (attempt->builder->reported_skip) trial_fail_once(trial, STATUS_SKIPPED, attempt->builder->reported_skip);
    if (attempt->reader.problem) trial_fail_once(trial, STATUS_FAILED, attempt->reader.problem);
}

void attempt_read(Attempt *attempt) {
    if (!attempt->has_folder) return;
    bool was_cleaning = interrupt_set_cleaning(true);
    bool has_metrics = attempt->spec.purpose == ATTEMPT_TIMED && attempt->has_inputs &&
                       attempt->trial->status != STATUS_INTERRUPTED && !attempt->session->loss;
    instruments_after(&attempt->instruments, &attempt->total);
    if (has_metrics) metric_reader_read_early(&attempt->reader, attempt->log, attempt->errors);
    if (attempt->reads_output) append_errors_to_log(attempt);
    if (!attempt->session->loss) run_hook(attempt, attempt->settings->after, "after");
    if (has_metrics) {
        metric_reader_finish(&attempt->reader, attempt->instruments.readings);
        take_reading_problems(attempt);
        if (attempt->total.has_readings) warn_of_unmarked_method(attempt->trial, &attempt->total);
        if (attempt->spec.duet_size) drop_method_time(attempt->trial);
    } else {
        unlink(attempt->context.host.metrics_path);
    }
    if (attempt->writes_own_profile && is_passing(attempt)) find_own_profile(attempt);
    interrupt_set_cleaning(was_cleaning);
}

/* Gives the size that the log had. */
static int64_t keep_or_drop_log(const Attempt *attempt) {
    int64_t size = file_size(attempt->log);
    if (size <= 0) return size;
    bool is_wanted = attempt->spec.purpose == ATTEMPT_TIMED && !attempt->spec.discards_output;
    if (is_passing(attempt) && !is_wanted) {
        unlink(attempt->log);
        return size;
    }
    attempt->trial->log = attempt->log;
    if (size > LARGE_LOG_BYTES && !attempt->reads_output && is_passing(attempt))
        warnings_add(attempt->trial->warnings,
                     "its times include writing over 32 MiB of output to a log; `output: discard` leaves that out");
    return size;
}

AttemptResult attempt_tidy(Attempt *attempt) {
    AttemptResult result = {attempt->builder, attempt->instruments.readings, attempt->instruments.profile,
                            attempt->context.host.output_directory};
    const Location *host = &attempt->context.host;
    Trial *trial = attempt->trial;
    trial->files = value_list(attempt->arena);
    if (!attempt->has_folder) return result;

    int64_t log_size = keep_or_drop_log(attempt);
    result.unread_bytes = attempt->reads_output ? 0 : log_size;
    bool has_outputs = value_count(directory_list(attempt->arena, host->output_directory));
    if (has_outputs) directory_list_files(host->output_directory, trial->files);
    bool is_unused = !trial->log && !has_outputs && file_size(host->metrics_path) < 0;
    if (is_unused && !attempt->context.device.is_remote) {
        session_give_file_number_back(attempt->session, attempt->file_number);
        return result;
    }
    if (!has_outputs) rmdir(host->output_directory);
    if (log_size == 0) unlink(attempt->log);
    return result;
}

void attempts_run(const AttemptSpec *specs, size_t count, Arena *arena, AttemptResult *results) {
    Attempt **attempts = arena_allocate(arena, count * sizeof(Attempt *));
    for (size_t i = 0; i < count; i++) attempts[i] = attempt_prepare(specs[i], arena);
    for (bool has_more = true; has_more;) {
        has_more = false;
        for (size_t i = 0; i < count; i++) attempt_start(attempts[i]);
        for (size_t i = 0; i < count; i++)
            if (attempt_finish_step(attempts[i])) has_more = true;
    }
    for (size_t i = 0; i < count; i++) attempt_wait(attempts[i]);
    for (size_t i = 0; i < count; i++) attempt_read(attempts[i]);
    for (size_t i = 0; i < count; i++) results[i] = attempt_tidy(attempts[i]);
}
