#include "engine/service.h"

#include <math.h>
#include <netinet/in.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/units.h"

#define DEFAULT_PATIENCE 60.0 /* seconds */
#define DYING_SECONDS 0.01    /* a service that a trial has just killed takes a moment to go */
enum { SHOWN_BYTES = 64 * 1024 };

int service_free_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t length = sizeof address;
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) return 0;
    if (bind(descriptor, (struct sockaddr *)&address, length) == 0)
        getsockname(descriptor, (struct sockaddr *)&address, &length);
    close(descriptor);
    return ntohs(address.sin_port);
}

static bool accepts_connections(int port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool accepts = descriptor >= 0 && connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0;
    if (descriptor >= 0) close(descriptor);
    return accepts;
}

/* Waits up to `seconds` for it to end, and then notes how it did. */
static bool has_died(Service *service, double seconds) {
    if (service->death) return true;
    if (!probe_group_has_ended(service->running.probes, seconds)) return false;
    probe_group_cancel(service->running.probes); /* It may still run on a slice's other workers. */
    Arena *arena = service->session->arena;
    Outcome outcome = step_wait(service->session, &service->running);
    service->death =
        arena_format(arena, "the service stopped: %s", outcome_describe(&outcome, &service->running.command, arena));
    return true;
}

/* How the service is asked whether it is ready. */
typedef struct {
    const StepContext *context;
    Probes *probes;
    const char *log;
} ReadinessCheck;

/* NULL if it is ready. */
static const char *why_unready(const Service *service, ReadinessCheck check, double seconds) {
    Step ready = {.command = value_get(check.context->settings->service, "ready")};
    if (!ready.command) {
        if (check.context->device.is_remote || accepts_connections(service->port)) return NULL;
        return "its port took no connection";
    }
    Command command = step_command(check.context, &ready);
    command.output = command.errors = check.log;
    command.timeout = seconds;
    command.flags = RUN_KEEP_TREE;
    Outcome outcome = step_run(service->session, check.probes, check.context, &ready, command);
    if (outcome_is_success(&outcome)) return NULL;
    return arena_format(check.context->arena, "ready: %s", outcome_describe(&outcome, &command, check.context->arena));
}

static StepStatus await_ready(Service *service, ReadinessCheck check) {
    Arena *arena = check.context->arena;
    double patience = value_get_number(check.context->settings->service, "timeout", DEFAULT_PATIENCE);
    double start = clock_seconds(), waited = 0;
    const char *reason = NULL;
    while (waited < patience) {
        if (has_died(service, fmin(0.01 + waited / 10, 0.5))) return (StepStatus){STATUS_ERROR, service->death};
        if (interrupt_signal()) return (StepStatus){STATUS_INTERRUPTED, NULL};
        const char *latest = why_unready(service, check, patience - waited);
        if (!latest) return STEP_PASSED;
        waited = clock_seconds() - start;
        /* The last try may only have been cut short, so an earlier reason says more. */
        if (!reason || waited < patience) reason = latest;
    }
    return (StepStatus){STATUS_ERROR,
                        arena_format(arena, "the service was not ready within %s (%s)",
                                     units_format(arena, patience, "s"), reason ? reason : "it was never asked")};
}

static void copy_end_of_log(const Service *service, const char *to) {
    int64_t size = file_size(service->log);
    file_append_file(to, service->log, size > SHOWN_BYTES ? size - SHOWN_BYTES : 0, &(Error){0});
}

StepStatus service_start(Service *service, const StepContext *context, Probes *hook_probes, const char *hook_log) {
    Step step = {.command = value_get(context->settings->service, "run")};
    Command command = step_command(context, &step);
    command.output = command.errors = service->log;
    command.max_output = context->settings->max_output;
    command.flags = RUN_AS_SERVICE;
    service->probes.role = PROBES_FOR_HOOKS;
    service->running = step_start(service->session, &service->probes, context, &step, command);
    if (service->running.is_run_by_kind)
        return (StepStatus){STATUS_ERROR, "service: no probe can run on this device, and a service needs one"};
    if (!service->running.probes.count)
        return (StepStatus){STATUS_ERROR, arena_format(context->arena, "service: %s", service->running.problem)};

    StepStatus status = await_ready(service, (ReadinessCheck){context, hook_probes, hook_log});
    if (status.status != STATUS_ERROR) return status;
    service_stop(service);
    copy_end_of_log(service, hook_log);
    /* The failure names the hooks' log, and an empty log would not be kept. */
    static const char note[] = "tare: the service printed nothing\n";
    if (file_size(hook_log) <= 0) file_append(hook_log, note, sizeof note - 1, &(Error){0});
    return status;
}

StepStatus service_check(Service *service, const char *failure_log, double *memory) {
    *memory = service->death ? NAN : probe_group_ask_memory(service->running.probes);
    if (!has_died(service, DYING_SECONDS)) return STEP_PASSED;
    copy_end_of_log(service, failure_log);
    return (StepStatus){interrupt_signal() ? STATUS_INTERRUPTED : STATUS_FAILED, service->death};
}

void service_stop(Service *service) {
    if (service->running.probes.count && !service->death) {
        probe_group_cancel(service->running.probes);
        step_wait(service->session, &service->running);
    }
    if (!service->death) service->death = "the service was stopped";
    probes_close(&service->probes);
}
