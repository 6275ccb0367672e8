#include "engine/step.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "engine/side.h"
#include "plan/shell.h"

StepStatus step_status(const Outcome *outcome, const Command *command, Arena *arena) {
    static const Status statuses[] = {
        [ENDED_BY_ITSELF] = STATUS_FAILED, [ENDED_BY_TIMEOUT] = STATUS_TIMEOUT, [ENDED_BY_CANCEL] = STATUS_INTERRUPTED,
        [ENDED_BY_FLOOD] = STATUS_FAILED,  [ENDED_NOT_STARTED] = STATUS_FAILED, [ENDED_BY_ERROR] = STATUS_ERROR,
    };
    if (outcome_is_success(outcome)) return STEP_PASSED;
    const char *message = outcome_describe(outcome, command, arena);
    if (outcome->ending == ENDED_NOT_STARTED && strchr(path_name(command->arguments[0]), ' '))
        message = arena_format(
            arena, "%s (an item of a list, or a placeholder, is always one word; `steps` holds several commands)",
            message);
    return (StepStatus){statuses[outcome->ending], message};
}

/* `settings` has the root and the resources as that place sees them. */
static Location location_new(const DeviceSession *session, StepOwner owner, const Settings *settings,
                             const Value *device_env, Arena *arena) {
    const Value *params = owner.planned ? owner.planned->params : owner.params;
    Location location = {.output_directory = owner.output_directory};
    location.scope =
        settings_scope(arena, settings, params, session->device->name, owner.trial_number, owner.output_directory);
    location.directory = settings_directory(settings, &location.scope, settings->root);
    Value *variables = side_variables(arena, settings->variant, device_env, location.scope.env);
    value_put_text(variables, "PWD", location.directory);
    if (owner.planned) {
        location.metrics_path = arena_format(arena, "%s.metrics", owner.output_directory);
        value_put_text(variables, "TARE_METRICS", location.metrics_path);
        value_put_text(variables, "TARE_OUTPUT_DIR", owner.output_directory);
        value_put_text(variables, "TARE_CASE", owner.planned->id);
        value_put_number(variables, "TARE_TRIAL", owner.trial_number);
        if (owner.is_profiled) value_put_text(variables, "TARE_PROFILE", "1");
        if (owner.is_in_duet) value_put_text(variables, "TARE_DUET", "1");
    }
    location.environment = environment_words(arena, variables);
    return location;
}

StepContext step_context_new(DeviceSession *session, StepOwner owner, Arena *arena) {
    StepContext context = {.arena = arena, .settings = owner.settings};
    Settings settings = *owner.settings;
    settings.port = owner.port;
    settings.root = plan_root(session->recorder->config->plan, owner.settings);
    if (!session->remote_directory) {
        context.host = context.device = location_new(session, owner, &settings, session->env, arena);
        return context;
    }
    context.host = location_new(session, owner, &settings, NULL, arena);
    settings.root = session->remote_directory;
    settings.resources = session->resources;
    if (owner.output_directory) owner.output_directory = session_new_remote_path(session, arena);
    context.device = location_new(session, owner, &settings, session->env, arena);
    context.device.is_remote = true;
    return context;
}

const Location *step_location(const StepContext *context, const Step *step) {
    return step->on_host ? &context->host : &context->device;
}

Command step_command(const StepContext *context, const Step *step) {
    const Location *location = step_location(context, step);
    return (Command){.arguments = command_arguments(&location->scope, step->command),
                     .environment = location->environment,
                     .directory = location->directory};
}

static Outcome lost_outcome(const char *problem, Arena *arena) {
    return (Outcome){.ending = interrupt_signal() ? ENDED_BY_CANCEL : ENDED_BY_ERROR,
                     .message = arena_text(arena, problem)};
}

static Value *command_to_value(Arena *arena, const Command *command) {
    Value *map = value_map(arena);
    value_put(map, "arguments", value_from_words(arena, command->arguments));
    value_put(map, "env", value_from_words(arena, command->environment));
    value_put_text(map, "directory", command->directory);
    value_put(map, "is_hook", value_flag(arena, command->flags & RUN_KEEP_TREE));
    value_put_text(map, "log", command->output ? command->output : command->errors);
    value_put_number(map, "timeout", command->timeout ? command->timeout : NAN);
    return map;
}

/* For a device on which no probe can run. What its kind does not measure is NaN. */
static Outcome run_by_kind(DeviceSession *session, const Command *command, Arena *arena) {
    const Value *request = command_to_value(arena, command);
    Error error;
    double start = clock_seconds();
    const Value *answer = session_call(session, "run", request, arena, &error);
    if (!answer) return lost_outcome(error.message, arena);
    Outcome outcome = {
        .ending = ENDED_BY_ITSELF,
        .exit_code = (int)value_get_number(answer, "exit_code", 0),
        .wall_time = value_get_number(answer, WALL_TIME, clock_seconds() - start),
        .user_time = value_get_number(answer, USER_TIME, NAN),
        .system_time = value_get_number(answer, SYSTEM_TIME, NAN),
        .peak_memory = value_get_number(answer, PEAK_MEMORY, NAN),
        .message = value_get_text(answer, "basis"),
    };
    if (!outcome.message) outcome.message = "the host's clock, with the transport";
    if (interrupt_signal()) outcome.ending = ENDED_BY_CANCEL;
    if (value_get_flag(answer, "timed_out", false)) outcome.ending = ENDED_BY_TIMEOUT;
    return outcome;
}

static Command with_remote_logs(DeviceSession *session, const Location *location, Command command, Arena *arena) {
    const char **folders = arena_allocate(arena, 2 * sizeof *folders);
    folders[0] = location->output_directory;
    command.folders = folders;
    bool has_one_log = command.output == command.errors;
    command.errors = session_new_remote_path(session, arena);
    if (has_one_log) command.output = command.errors;
    else if (command.output) command.output = session_new_remote_path(session, arena);
    return command;
}

RunningStep step_start(DeviceSession *session, Probes *probes, const StepContext *context, const Step *step,
                       Command command) {
    RunningStep running = {.context = *context, .command = command, .remote_command = command};
    running.is_run_by_kind = !step->on_host && !session->has_probe;
    if (running.is_run_by_kind) return running;

    Arena *arena = context->arena;
    const Location *location = step_location(context, step);
    Error error;
    if (location->is_remote) {
        if (session_device_probe(session, probes, arena, &error)) running.probes = probes->on_device;
    } else if (session_host_probe(session, probes, arena, &error)) {
        running.probes = (ProbeGroup){&probes->on_host, 1};
    }
    if (!running.probes.count) {
        running.problem = arena_text(arena, error.message);
        return running;
    }
    running.has_remote_logs = location->is_remote && command.errors;
    if (running.has_remote_logs) running.remote_command = with_remote_logs(session, location, command, arena);
    probe_group_start(running.probes, &running.remote_command);
    return running;
}

static bool append_remote_log(DeviceSession *session, size_t worker, const char *remote, const char *log, Arena *arena,
                              Error *error) {
    const char *part = arena_format(arena, "%s.part", log);
    bool ok = session_pull_from_worker(session, worker, remote, part, arena, error) && file_append(log, "", 0, error) &&
              file_append_file(log, part, 0, error);
    unlink(part);
    return ok;
}

static bool pull_logs_and_output(DeviceSession *session, const RunningStep *running, Error *error) {
    const StepContext *context = &running->context;
    const Command *remote = &running->remote_command, *own = &running->command;
    if (!append_remote_log(session, 0, remote->errors, own->errors, context->arena, error)) return false;
    bool has_two_logs = remote->output && remote->output != remote->errors;
    if (has_two_logs && !append_remote_log(session, 0, remote->output, own->output, context->arena, error))
        return false;
    if (!context->device.output_directory) return true;
    return session_pull(session, context->device.output_directory, context->host.output_directory, context->arena,
                        error);
}

/* The log is the first worker's, which does not say why another has failed. That one may be gone, with its log. */
static void append_failed_workers_log(DeviceSession *session, const RunningStep *running, const GroupOutcome *ended) {
    Arena *arena = running->context.arena;
    const Command *remote = &running->remote_command;
    const char *log = running->command.errors;
    const char *heading = arena_format(arena, "\ntare: worker %zu failed first, and printed:\n", ended->failed_worker);
    Error ignored;
    file_append(log, heading, strlen(heading), &ignored);
    bool has_two_logs = remote->output && remote->output != remote->errors;
    if (has_two_logs) append_remote_log(session, ended->failed_worker, remote->output, log, arena, &ignored);
    append_remote_log(session, ended->failed_worker, remote->errors, log, arena, &ignored);
}

static ExitCodeRule exit_code_rule(const RunningStep *running) {
    bool is_timed = !(running->command.flags & (RUN_KEEP_TREE | RUN_AS_SERVICE));
    return is_timed && running->context.settings->ignores_exit_code ? EXIT_CODE_IGNORED : EXIT_CODE_COUNTS;
}

Outcome step_wait(DeviceSession *session, RunningStep *running) {
    Arena *arena = running->context.arena;
    if (running->is_run_by_kind) return run_by_kind(session, &running->command, arena);
    if (!running->probes.count) return lost_outcome(running->problem, arena);
    GroupOutcome ended = probe_group_finish(running->probes, exit_code_rule(running), arena);
    Outcome outcome = ended.outcome;
    if (!running->has_remote_logs) return outcome;

    /* What the step printed is wanted even after an interrupt. */
    bool was_cleaning = interrupt_set_cleaning(true);
    Error error;
    bool is_pulled = pull_logs_and_output(session, running, &error);
    bool has_other_failed = ended.failed_worker && outcome.ending != ENDED_BY_CANCEL;
    if (has_other_failed && is_pulled) append_failed_workers_log(session, running, &ended);
    interrupt_set_cleaning(was_cleaning);
    if (!is_pulled && outcome.ending != ENDED_BY_ERROR) return lost_outcome(error.message, arena);
    return outcome;
}

Outcome step_run(DeviceSession *session, Probes *probes, const StepContext *context, const Step *step,
                 Command command) {
    RunningStep running = step_start(session, probes, context, step, command);
    return step_wait(session, &running);
}
