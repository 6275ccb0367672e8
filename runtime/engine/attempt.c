#include "engine/attempt.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "engine/harvest.h"
#include "engine/service.h"

enum { LARGE_LOG_BYTES = 32 << 20 };

typedef struct {
    Station *station;
    Scene scene;
    Collector *collector;
    Trial *trial;
    const char *log;
    /* Where metrics read the output, standard error has a file of its own until they have. In one file, a buffered
       line that is flushed in halves would be spliced with the other stream's: "loss 2" and "2026-01-31 ...". */
    const char *errors;
    bool reads_output;
    Harvest *harvest; /* NULL in a warm-up */
} Attempt;

/* The first thing to go wrong is the one that is told. */
static void befall(Trial *trial, Fate fate) {
    if (trial->status != STATUS_OK) return;
    trial->status = fate.status;
    trial->message = fate.message;
}

static void warn_of_flags(const Attempt *attempt, unsigned flags) {
    Value *warnings = attempt->trial->warnings;
    if (flags & DONE_SUSPENDED) warnings_add(warnings, "the machine was suspended during a trial");
    if (flags & DONE_SURVIVORS) warnings_add(warnings, "a trial left a process that could not be killed");
    if (flags & DONE_LOG_REOPENED)
        warnings_add(warnings, "the command opened its own output again, as `> /dev/stderr` does, which can erase "
                               "earlier lines; `>&2` is safe");
}

static void add_built_in(const Attempt *attempt, const Outcome *total) {
    Sample samples[] = {
        sample_new("wall_time", "s", "lower", total->wall_time),
        sample_new("user_time", "s", "lower", total->user_time),
        sample_new("system_time", "s", "lower", total->system_time),
        sample_new("peak_memory", "B", "lower", total->peak_memory),
    };
    if (total->message && *total->message) samples[0].basis = total->message;
    samples[3].basis = total->flags & DONE_TREE_MEMORY ? "tree" : "process";
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        if (!isnan(samples[i].value))
            *ARENA_APPEND(attempt->scene.arena, attempt->trial->samples, attempt->trial->sample_count) = samples[i];
}

/* Times add up over the steps, and the largest peak stands. */
static void add_outcome(Outcome *total, const Outcome *step) {
    total->wall_time += step->wall_time;
    total->user_time += step->user_time;
    total->system_time += step->system_time;
    total->message = step->message;
    if (step->peak_memory <= total->peak_memory) return;
    total->peak_memory = step->peak_memory;
    total->flags = step->flags;
}

static void run_steps(const Attempt *attempt) {
    const Settings *settings = attempt->scene.settings;
    Arena *arena = attempt->scene.arena;
    Trial *trial = attempt->trial;
    Outcome total = {0};
    for (size_t i = 0; i < settings->run.count && trial->status == STATUS_OK; i++) {
        const Step *step = &settings->run.items[i];
        double left = settings->timeout ? fmax(settings->timeout - total.wall_time, 1e-6) : 0;
        bool has_own_limit = step->timeout && (!left || step->timeout < left);
        Command command = {
            .output = settings->discards_output && !attempt->reads_output && !step->parsers ? NULL : attempt->log,
            .errors = attempt->errors,
            .timeout = has_own_limit ? step->timeout : left,
            .max_output = settings->max_output,
            .flags = attempt->reads_output ? RUN_WATCH_LOG : 0,
        };
        Part printed = {attempt->log, "the step's output", step->parsers ? file_size(attempt->log) : 0, true};
        if (printed.offset < 0) printed.offset = 0;
        Outcome outcome = station_run(attempt->station, &attempt->station->measuring, &attempt->scene, step, &command);
        if (!has_own_limit) command.timeout = settings->timeout;
        Fate fate = outcome_fate(&outcome, &command, arena);
        if (fate.message && settings->run.count > 1)
            fate.message = arena_format(arena, "step %zu: %s", i + 1, fate.message);
        befall(trial, fate);
        bool has_run = outcome.ending < ENDED_NOT_STARTED;
        trial->exit_code = outcome.ending == ENDED_BY_ITSELF && !outcome.signal ? outcome.exit_code : NO_EXIT_CODE;
        trial->signal = signal_name(outcome.signal, arena);
        warn_of_flags(attempt, outcome.flags);
        if (attempt->harvest) attempt->harvest->has_failed = trial->status != STATUS_OK;
        if (!has_run) return;
        if (attempt->harvest) harvest_step(attempt->harvest, step, printed);
        add_outcome(&total, &outcome);
    }
    add_built_in(attempt, &total);
}

/* A service's death is the likelier cause of a failure than what the command made of it, so it is told in its place. */
static void add_service(const Attempt *attempt, Stage *stage) {
    Trial *trial = attempt->trial;
    double memory;
    Fate fate = service_check(attempt->station, stage, attempt->errors, &memory, attempt->scene.arena);
    if (fate.status != STATUS_OK && trial->status != STATUS_INTERRUPTED) trial->status = STATUS_OK;
    if (fate.status != STATUS_OK) befall(trial, fate);
    else if (!isnan(memory))
        *ARENA_APPEND(attempt->scene.arena, trial->samples, trial->sample_count) =
            sample_new("service_memory", "B", "lower", memory);
}

static void run_hook(const Attempt *attempt, Stage *stage, Steps steps, const char *name) {
    for (Step *step = steps.items; step < steps.items + steps.count; step++) {
        Part printed = {stage->log, name, file_size(stage->log) > 0 ? file_size(stage->log) : 0, true};
        Fate fate = hook_run(attempt->station, stage, &attempt->scene, (Steps){step, 1}, name, attempt->log);
        befall(attempt->trial, fate);
        if (fate.status != STATUS_OK) break;
        if (attempt->harvest) harvest_step(attempt->harvest, step, printed);
    }
}

/* `send` goes to a remote device's working folder, and `fetch` comes to the trial's output folder. */
static void carry_files(const Attempt *attempt, bool is_sending) {
    const Scene *scene = &attempt->scene;
    const Value *names = is_sending ? scene->settings->sent : scene->settings->fetched;
    const Site *origin = is_sending ? &scene->host : &scene->device;
    for (size_t i = 0; scene->device.is_remote && attempt->trial->status == STATUS_OK && i < value_count(names); i++) {
        const char *from = path_join(scene->arena, origin->directory, expand_text(&origin->scope, value_at(names, i)));
        const char *to = path_join(scene->arena, is_sending ? scene->device.directory : scene->host.output_directory,
                                   path_name(from));
        Error error;
        if (!(is_sending && file_size(from) < 0) &&
            !station_copy(attempt->station, is_sending ? "push" : "pull", from, to, scene->arena, &error))
            befall(attempt->trial, (Fate){STATUS_ERROR, arena_text(scene->arena, error.message)});
        if (file_size(is_sending ? from : to) < 0)
            befall(attempt->trial, (Fate){STATUS_FAILED, arena_format(scene->arena, "there is no %s to %s", from,
                                                                      is_sending ? "send" : "fetch")});
    }
}

/* What a kind's function returns may hold `warnings`, and `metrics` in the form of $TARE_METRICS. */
static void consult_kind(const Attempt *attempt, const char *action, const PlannedCase *planned) {
    if (!station_can(attempt->station, action)) return;
    Arena *arena = attempt->scene.arena;
    Value *about = value_map(arena);
    value_put_text(about, "case", planned->id);
    value_put_number(about, "number", attempt->trial->number);
    value_put(about, "params", value_spelt(arena, planned->params));
    value_put(about, "vars", value_spelt(arena, attempt->scene.settings->vars));
    value_put_text(about, "log", attempt->log);
    value_put_text(about, "output_dir", attempt->scene.host.output_directory);
    Error error;
    const Value *answer = station_act(attempt->station, action, about, NULL, arena, &error);
    const Value *warnings = value_get(answer, "warnings"), *records = value_get(answer, "metrics");
    bool ok = answer;
    for (size_t i = 0; i < value_count(warnings); i++)
        warnings_add(attempt->trial->warnings, value_to_text(arena, value_at(warnings, i)));
    for (size_t i = 0; ok && i < value_count(records); i++)
        ok = collector_add_record(attempt->collector, value_at(records, i), &error);
    if (!ok)
        befall(attempt->trial,
               (Fate){interrupt_signal() ? STATUS_INTERRUPTED : STATUS_ERROR, arena_text(arena, error.message)});
}

static void join_logs(const Attempt *attempt) {
    Buffer last = {0};
    file_read_end(attempt->log, 0, 1, &last);
    bool needs_line_end = last.length && *last.data != '\n' && file_size(attempt->errors) > 0;
    buffer_free(&last);
    Error error;
    if ((!needs_line_end || file_append(attempt->log, "\n", 1, &error)) &&
        file_append_file(attempt->log, attempt->errors, 0, &error))
        unlink(attempt->errors);
}

/* Making and removing files costs more than a short trial, so a log and a folder that stayed empty serve again. */
static void keep_files(const Attempt *attempt) {
    Trial *trial = attempt->trial;
    const Site *host = &attempt->scene.host;
    int64_t size = file_size(attempt->log);
    bool is_dropped = trial->status == STATUS_OK && (attempt->scene.settings->discards_output || !trial->number);
    if (size > 0 && is_dropped) unlink(attempt->log);
    if (size > 0 && !is_dropped) trial->log = attempt->log;
    if (size > LARGE_LOG_BYTES && !is_dropped && !attempt->reads_output && trial->status == STATUS_OK)
        warnings_add(trial->warnings,
                     "its times include writing over 32 MiB of output to a log; `output: discard` leaves that out");
    trial->files = value_list(attempt->scene.arena);
    bool has_entries = value_count(directory_list(attempt->scene.arena, host->output_directory));
    if (has_entries) directory_list_files(host->output_directory, trial->files);
    if (!trial->log && !has_entries && file_size(host->metrics_path) < 0 && !attempt->scene.device.is_remote) return;
    attempt->station->serial++;
    if (!has_entries) rmdir(host->output_directory);
    if (!size) unlink(attempt->log);
}

Collector *attempt_run(Station *station, Stage *stage, const PlannedCase *planned, int number, Arena *arena) {
    const Settings *settings = &planned->method->settings;
    const char *stem = arena_format(arena, "%s/%d", station->log_directory, station->serial);
    Attempt attempt = {station,
                       station_scene(station, arena, stage, settings, planned, number, stem),
                       collector_new(arena, settings),
                       NULL,
                       arena_format(arena, "%s.log", stem),
                       NULL,
                       false,
                       NULL};
    Trial *trial = attempt.trial = &attempt.collector->groups[0]->trial;
    trial->number = number;
    trial->started = clock_now();
    if (mkdir(stem, 0777) != 0 && errno != EEXIST) {
        befall(trial, (Fate){STATUS_ERROR, arena_format(arena, "cannot make the folder %s: %m", stem)});
        return attempt.collector;
    }
    Harvest harvest = {.station = station,
                       .scene = &attempt.scene,
                       .collector = attempt.collector,
                       .log = attempt.log,
                       .stage = stage};
    harvest_begin(&harvest);
    if (number) attempt.harvest = &harvest;
    attempt.reads_output = harvest_reads_output(&harvest);
    harvest.errors = attempt.errors = attempt.reads_output ? arena_format(arena, "%s.errors", stem) : attempt.log;

    run_hook(&attempt, stage, settings->before, "before");
    harvest_after_hook(&harvest);
    carry_files(&attempt, true);
    bool has_begun = trial->status == STATUS_OK;
    if (has_begun) consult_kind(&attempt, "before_trial", planned);
    double memory;
    if (trial->status == STATUS_OK && settings->service)
        befall(trial, service_check(station, stage, attempt.log, &memory, arena));
    if (trial->status == STATUS_OK) {
        run_steps(&attempt);
        if (settings->service) add_service(&attempt, stage);
        carry_files(&attempt, false);
    }

    if (job_is_being_ended(station, trial->status)) {
        trial->status = STATUS_INTERRUPTED;
        trial->message = "interrupted";
    }
    if (trial->status != STATUS_OK && trial->status != STATUS_INTERRUPTED) station_diagnose(station);
    if (station->loss) {
        trial->status = STATUS_ERROR;
        trial->message = station->loss;
    }

    bool was_cleaning = interrupt_set_cleaning(true),
         is_read = number && has_begun && trial->status != STATUS_INTERRUPTED && !station->loss;
    if (has_begun) consult_kind(&attempt, "after_trial", planned);
    if (is_read) harvest_early(&harvest);
    if (attempt.reads_output) join_logs(&attempt);
    if (!station->loss) run_hook(&attempt, stage, settings->after, "after");
    const char *problem = is_read ? harvest_finish(&harvest) : NULL;
    const char *complaint = attempt.collector->complaint;
    if (complaint && trial->status == STATUS_FAILED && trial->exit_code > 0) trial->message = complaint;
    if (complaint || problem) befall(trial, (Fate){STATUS_FAILED, complaint ? complaint : problem});
    if (!is_read) unlink(attempt.scene.host.metrics_path);
    keep_files(&attempt);
    interrupt_set_cleaning(was_cleaning);
    return attempt.collector;
}
