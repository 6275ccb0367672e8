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
static bool has_died(Station *station, Service *service, double seconds) {
    if (service->death || !probe_has_ended(service->running.probe, seconds)) return service->death;
    Outcome outcome = station_finish(station, &service->running);
    service->death = arena_format(station->arena, "the service stopped: %s",
                                  outcome_describe(&outcome, &service->running.command, station->arena));
    return true;
}

/* NULL if it is ready. */
static const char *why_unready(Station *station, Stage *stage, const Scene *scene, double seconds) {
    const Value *ready = value_get(scene->settings->service, "ready");
    if (!ready)
        return scene->device.is_remote || accepts_connections(stage->port) ? NULL : "its port took no connection";
    Command command = {.output = stage->log, .errors = stage->log, .timeout = seconds, .flags = RUN_KEEP_TREE};
    Outcome outcome = station_run(station, &stage->probes, scene, &(Step){.command = ready}, &command);
    return outcome_is_success(&outcome)
               ? NULL
               : arena_format(scene->arena, "ready: %s", outcome_describe(&outcome, &command, scene->arena));
}

static void add_log(const Service *service, const char *log) {
    int64_t size = file_size(service->log);
    file_append_file(log, service->log, size > SHOWN_BYTES ? size - SHOWN_BYTES : 0, &(Error){0});
}

Fate service_start(Station *station, Stage *stage, const Scene *scene) {
    const Value *given = scene->settings->service;
    Service *service = &stage->service;
    service->log =
        arena_format(station->arena, "%s/service-%zu.log", station->log_directory, stage->owner->position + 1);
    service->probes.is_for_hooks = true;
    Scene lasting = station_scene(station, station->arena, stage, scene->settings, NULL, 0, NULL);
    Command command = {.output = service->log,
                       .errors = service->log,
                       .max_output = scene->settings->max_output,
                       .flags = RUN_AS_SERVICE};
    Error error;
    if (!station_start(station, &service->probes, &lasting, &(Step){.command = value_get(given, "run")}, &command,
                       &service->running, &error))
        return (Fate){STATUS_ERROR, arena_format(scene->arena, "service: %s", error.message)};
    double patience = value_get_number(given, "timeout", DEFAULT_PATIENCE), start = clock_seconds(), waited = 0;
    const char *reason = NULL;
    while (waited < patience && !has_died(station, service, fmin(0.01 + waited / 10, 0.5))) {
        if (interrupt_signal()) return (Fate){STATUS_INTERRUPTED, NULL};
        const char *latest = why_unready(station, stage, scene, patience - waited);
        if (!latest) return (Fate){STATUS_OK, NULL};
        waited = clock_seconds() - start;
        if (!reason || waited < patience) reason = latest; /* the last try may only have been cut short */
    }
    const char *failure = service->death ? service->death
                                         : arena_format(scene->arena, "the service was not ready within %s (%s)",
                                                        units_format(scene->arena, patience, "s"),
                                                        reason ? reason : "it was never asked");
    service_stop(station, stage);
    add_log(service, stage->log);
    if (file_size(stage->log) <= 0) { /* the failure names this log, and an empty one is not kept */
        static const char note[] = "tare: the service printed nothing\n";
        file_append(stage->log, note, sizeof note - 1, &error);
    }
    return (Fate){STATUS_ERROR, failure};
}

Fate service_check(Station *station, Stage *stage, const char *failure_log, double *memory, Arena *arena) {
    Service *service = &stage->service;
    *memory = service->death ? NAN : probe_ask_memory(service->running.probe);
    if (!has_died(station, service, DYING_SECONDS)) return (Fate){STATUS_OK, NULL};
    add_log(service, failure_log);
    return (Fate){interrupt_signal() ? STATUS_INTERRUPTED : STATUS_FAILED, arena_text(arena, service->death)};
}

void service_stop(Station *station, Stage *stage) {
    Service *service = &stage->service;
    if (service->running.probe && !service->death) {
        probe_cancel(service->running.probe);
        station_finish(station, &service->running);
    }
    service->death = service->death ? service->death : "the service was stopped";
    probes_close(&service->probes);
}
