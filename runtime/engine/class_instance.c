#include "engine/class_instance.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"

static StepStatus run_hook_step(ClassInstance *instance, const StepContext *context, const Step *step, const char *hook,
                                double timeout) {
    const Settings *settings = context->settings;
    Command command = step_command(context, step);
    /* A clean-up must run even when the workspace is gone or full, so it then goes without a log. */
    if (file_append(instance->log, "", 0, &(Error){0})) command.output = command.errors = instance->log;
    command.timeout = timeout;
    command.flags = RUN_KEEP_TREE;
    /* All of the class's hooks share the log, and each may add the limit to what is there. */
    if (settings->max_output) command.max_output = settings->max_output + (double)file_length(instance->log);
    Outcome outcome = step_run(instance->session, &instance->probes, context, step, command);

    /* In rounds every class is open at once, and a probe for each would use up the descriptors. */
    if (outcome.flags & DONE_LEFT_RUNNING) instance->has_daemons = true;
    if (settings->in_rounds && !instance->has_daemons) probes_close(&instance->probes);

    command.max_output = settings->max_output; /* A message names the recipe's limit. */
    StepStatus status = step_status(&outcome, &command, context->arena);
    if (status.status == STATUS_OK) return status;
    if (session_job_is_ending(instance->session, status.status)) return (StepStatus){STATUS_INTERRUPTED, "interrupted"};
    return (StepStatus){status.status, arena_format(context->arena, "%s: %s", hook, status.message)};
}

StepStatus class_run_trial_hook(ClassInstance *instance, const StepContext *context, const Step *step, const char *hook,
                                const char *trial_log) {
    int64_t log_start = file_length(instance->log);
    double timeout = step->timeout ? step->timeout : context->settings->timeout;
    StepStatus status = run_hook_step(instance, context, step, hook, timeout);
    if (status.status != STATUS_OK) file_append_file(trial_log, instance->log, log_start, &(Error){0});
    return status;
}

/* A set-up may build or download for far longer than any trial should take, so only a step's own time-out applies. */
static StepStatus run_class_hook(ClassInstance *instance, const StepContext *context, Steps steps, const char *hook) {
    StepStatus status = STEP_PASSED;
    for (size_t i = 0; status.status == STATUS_OK && i < steps.count; i++)
        status = run_hook_step(instance, context, &steps.items[i], hook, steps.items[i].timeout);
    return status;
}

/* A file keeps its path below the working folder, and one from outside the recipe's folder keeps only its name. */
static bool push_file(DeviceSession *session, const StepContext *context, const Value *given, Error *error) {
    Arena *arena = context->arena;
    const char *name = expand_text(&context->host.scope, given);
    const char *path = path_join(arena, session->recorder->config->plan->recipe.directory, name);
    if (*name == '/' || strstr(name, "../")) name = path_name(name);
    const char *earlier = value_get_text(session->placed_files, name);
    if (context->settings->variant->name && earlier && strcmp(earlier, path) != 0)
        return fail_input(error, "%s and %s would both be the device's %s; `data` keeps them apart", earlier, path,
                          name);
    value_put_text(session->placed_files, name, path);
    if (file_size(path) < 0) return fail_input(error, "there is no %s", path);
    return session_push(session, path, path_join(arena, session->remote_directory, name), arena, error);
}

static StepStatus push_files(DeviceSession *session, const StepContext *context, const Value *names) {
    Error error;
    for (size_t i = 0; session->remote_directory && i < value_count(names); i++)
        if (!push_file(session, context, value_at(names, i), &error))
            return (StepStatus){STATUS_ERROR, arena_format(context->arena, "files: %s", error.message)};
    return STEP_PASSED;
}

static StepContext class_context(const ClassInstance *instance, Arena *arena) {
    StepOwner owner = {.settings = &instance->owner->settings, .port = instance->service.port};
    return step_context_new(instance->session, owner, arena);
}

static void show_activity(const ClassInstance *instance, const char *activity) {
    const DeviceSession *session = instance->session;
    Progress progress = {
        .subject = instance->owner->name, .device = session->device->name, .activity = activity, .is_new = true};
    meter_show(session->meter, progress, 0);
}

static void note_failure(ClassInstance *instance, StepStatus status) {
    if (!status_is_bad(status.status)) return;
    message("tare: error: %s: %s; its log is %s", instance->owner->name, status.message, instance->log);
    if (!instance->failure) instance->failure = arena_text(instance->session->arena, status.message);
    session_diagnose(instance->session);
}

static const char *service_key(Arena *arena, const Value *params) { return case_key(arena, NULL, "", params); }

static StepStatus start_service(ClassInstance *instance, const Value *params) {
    /* The service outlives this call, so its context does too. */
    Arena *arena = instance->session->arena;
    Service *service = &instance->service;
    *service = (Service){.session = service->session, .log = service->log, .port = service->port};
    instance->service_key = service_key(arena, params);
    StepOwner owner = {.settings = &instance->owner->settings, .port = service->port, .params = params};
    StepContext context = step_context_new(instance->session, owner, arena);
    return service_start(service, &context, &instance->probes, instance->log);
}

bool class_lacks_service(const ClassInstance *instance, const PlannedCase *planned) {
    if (!instance->owner->settings.service) return false;
    Arena *scratch = arena_new();
    bool is_wanted = text_equal(instance->service_key, service_key(scratch, planned_service_params(scratch, planned)));
    arena_free(scratch);
    return !is_wanted;
}

void class_stop_service(ClassInstance *instance) {
    service_stop(&instance->service);
    instance->service_key = NULL;
}

void class_forget_dead_service(ClassInstance *instance) {
    if (instance->service.death) class_stop_service(instance);
}

void class_start_service(ClassInstance *instance, const PlannedCase *planned) {
    double start = clock_seconds();
    service_stop(&instance->service);
    show_activity(instance, "setup");
    StepStatus status = start_service(instance, planned_service_params(instance->session->arena, planned));
    if (status.status != STATUS_OK) instance->service.death = status.message ? status.message : "interrupted";
    recorder_add_phase(instance->session->recorder, "setup", clock_seconds() - start);
}

/* Whether it is the same for all the class's cases, and may live beside others. */
static bool is_service_plain(const ClassInstance *instance) {
    const Plan *plan = instance->session->recorder->config->plan;
    for (size_t i = 0; i < plan->method_count; i++) {
        const Method *method = plan->methods[i];
        if (service_is_exclusive(&method->settings) ||
            (method->owner == instance->owner && method->service_params->length))
            return false;
    }
    return true;
}

static StepStatus run_setup(ClassInstance *instance, Arena *arena) {
    const Settings *settings = &instance->owner->settings;
    StepContext context = class_context(instance, arena);
    StepStatus status = push_files(instance->session, &context, settings->files);
    if (status.status == STATUS_OK) status = push_files(instance->session, &context, settings->code);
    if (status.status == STATUS_OK) status = run_class_hook(instance, &context, settings->setup, "setup");
    if (status.status == STATUS_OK && settings->service && is_service_plain(instance))
        status = start_service(instance, NULL);
    return status;
}

void class_set_up(ClassInstance *instance, DeviceSession *session, const Class *owner) {
    size_t number = owner->position + 1;
    *instance = (ClassInstance){
        .session = session,
        .owner = owner,
        .probes = {.role = PROBES_FOR_HOOKS},
        .log = arena_format(session->arena, "%s/hooks-%zu.log", session->log_directory, number),
        .is_open = true,
        .setup_started = clock_now(),
    };
    if (owner->settings.service)
        instance->service = (Service){
            .session = session,
            .log = arena_format(session->arena, "%s/service-%zu.log", session->log_directory, number),
            .port = service_free_port(),
        };
    if (owner->settings.setup.count || owner->settings.service) show_activity(instance, "setup");

    double start = clock_seconds();
    Arena *arena = arena_new();
    note_failure(instance, run_setup(instance, arena));
    arena_free(arena);
    recorder_add_phase(session->recorder, "setup", clock_seconds() - start);
    instance->setup_ended = clock_now();
}

void class_tear_down(ClassInstance *instance) {
    bool was_cleaning = interrupt_set_cleaning(true);
    service_stop(&instance->service);
    Steps steps = instance->owner->settings.teardown;
    if (steps.count) show_activity(instance, "teardown");

    double start = clock_seconds();
    StepContext context = class_context(instance, arena_new());
    note_failure(instance, run_class_hook(instance, &context, steps, "teardown"));
    arena_free(context.arena);
    probes_close(&instance->probes);
    recorder_add_phase(instance->session->recorder, "teardown", clock_seconds() - start);

    instance->is_open = false;
    if (file_size(instance->log) == 0) unlink(instance->log);
    interrupt_set_cleaning(was_cleaning);
}
