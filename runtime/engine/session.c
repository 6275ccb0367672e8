#include "engine/session.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "host/facts.h"

enum { CALIBRATION_RUNS = 5 };

static const Value *call_with_two(DeviceSession *session, const char *function, const Value *first, const Value *second,
                                  Arena *arena, Error *error) {
    const Value *arguments[] = {first, second, NULL};
    return session->recorder->config->lua.call_kind(session->interpreter, function, arguments, arena, error);
}

const Value *session_call(DeviceSession *session, const char *function, const Value *argument, Arena *arena,
                          Error *error) {
    return call_with_two(session, function, argument, NULL, arena, error);
}

/* The kind finds the number in `ctx.worker`, during the next call only. */
static bool select_worker(DeviceSession *session, size_t worker, Arena *arena, Error *error) {
    return !worker || session_call(session, "select_worker", value_number(arena, (double)worker), arena, error);
}

bool session_push(DeviceSession *session, const char *from, const char *to, Arena *arena, Error *error) {
    for (size_t worker = 0; worker < session->slice_size; worker++) {
        if (!select_worker(session, worker, arena, error)) return false;
        if (!call_with_two(session, "push", value_text(arena, from), value_text(arena, to), arena, error)) return false;
    }
    return true;
}

bool session_pull(DeviceSession *session, const char *from, const char *to, Arena *arena, Error *error) {
    return call_with_two(session, "pull", value_text(arena, from), value_text(arena, to), arena, error);
}

bool session_pull_from_worker(DeviceSession *session, size_t worker, const char *from, const char *to, Arena *arena,
                              Error *error) {
    return select_worker(session, worker, arena, error) && session_pull(session, from, to, arena, error);
}

void probes_close(Probes *probes) {
    for (size_t i = 0; i < probes->on_device.count; i++) probe_close(probes->on_device.items[i]);
    free((void *)probes->on_device.items);
    probe_close(probes->on_host);
    *probes = (Probes){.role = probes->role};
}

Probes *session_trial_probes(DeviceSession *session, size_t side) {
    while (session->duet_probe_count < side) {
        Probes *added = arena_allocate(session->arena, sizeof *added);
        *ARENA_APPEND(session->arena, session->duet_probes, session->duet_probe_count) = added;
    }
    return side ? session->duet_probes[side - 1] : &session->probes;
}

/* Closes a probe that is lost, or that has a survivor of an earlier command under it. */
static bool keep_if_usable(Probe **probe) {
    if (*probe && probe_is_usable(*probe)) return true;
    probe_close(*probe);
    *probe = NULL;
    return false;
}

static Probe *open_kinds_probe(DeviceSession *session, ProbeRole role, Arena *arena, Error *error) {
    const Value *role_name = value_text(arena, role == PROBES_FOR_HOOKS ? "hooks" : "trials");
    const Value *words = session_call(session, "probe", role_name, arena, error);
    return words ? probe_open(value_to_words(arena, words), error) : NULL;
}

static Probe *open_built_in_probe(Error *error) {
    const char *program = probe_program(error);
    return program ? probe_open((const char *[]){program, NULL}, error) : NULL;
}

Probe *session_host_probe(DeviceSession *session, Probes *probes, Arena *arena, Error *error) {
    if (keep_if_usable(&probes->on_host)) return probes->on_host;
    bool is_host_the_device = session->has_probe && !session->remote_directory;
    if (is_host_the_device) probes->on_host = open_kinds_probe(session, probes->role, arena, error);
    else probes->on_host = open_built_in_probe(error);
    return probes->on_host;
}

Probe *session_device_probe(DeviceSession *session, Probes *probes, Arena *arena, Error *error) {
    if (!session->remote_directory) return session_host_probe(session, probes, arena, error);
    ProbeGroup *group = &probes->on_device;
    if (!group->count) *group = (ProbeGroup){allocate(session->slice_size * sizeof(Probe *)), session->slice_size};
    for (size_t worker = 0; worker < group->count; worker++) {
        if (keep_if_usable(&group->items[worker])) continue;
        if (!select_worker(session, worker, arena, error)) return NULL;
        group->items[worker] = open_kinds_probe(session, probes->role, arena, error);
        if (!group->items[worker]) return NULL;
    }
    return group->items[0];
}

/* Finds the least time in which this device runs a program that does nothing. It also shows that the probe works. */
static bool calibrate(DeviceSession *session, Value *facts, Error *error) {
    Probe *probe = session_device_probe(session, &session->probes, session->arena, error);
    if (!probe) return false;
    Command nothing = {.arguments = (const char *[]){"true", NULL}, .timeout = 5};
    double least = NAN;
    for (int i = 0; i < CALIBRATION_RUNS; i++) {
        Outcome outcome = probe_run(probe, &nothing, session->arena);
        if (!outcome_is_success(&outcome)) break;
        least = fmin(least, outcome.wall_time);
    }
    value_put_number(facts, "start_cost", least);
    return true;
}

const Value *session_counters(DeviceSession *session) {
    if (session->counters) return session->counters;
    Probe *probe = NULL;
    if (session->has_probe) probe = session_device_probe(session, &session->probes, session->arena, &(Error){0});
    Command nothing = {.arguments = (const char *[]){"true", NULL}, .timeout = 5, .flags = RUN_WITH_COUNTERS};
    Outcome outcome = probe ? probe_run(probe, &nothing, session->arena) : (Outcome){0};
    session->counters = outcome_counters(session->arena, &outcome);
    return session->counters;
}

/* Each device, and each resumption, takes the first folder that is free. */
static bool make_log_directory(DeviceSession *session, Error *error) {
    const RunConfig *config = session->recorder->config;
    const char *parent = store_run_directory(config->store, config->run, session->arena);
    for (int number = 1;; number++) {
        session->log_directory = arena_format(session->arena, "%s/%d", parent, number);
        if (mkdir(session->log_directory, 0777) == 0) return true;
        if (errno != EEXIST) return fail_system(error, "cannot make the folder %s: %m", session->log_directory);
    }
}

const char *session_file_stem(const DeviceSession *session, int number, Arena *arena) {
    return arena_format(arena, "%s/%d", session->log_directory, number);
}

static void remove_spare_files(DeviceSession *session) {
    if (!session->spare_file_number) return;
    const char *stem = session_file_stem(session, session->spare_file_number, session->arena);
    const char *log = arena_format(session->arena, "%s.log", stem);
    if (file_size(log) == 0) unlink(log);
    rmdir(stem);
    session->spare_file_number = 0;
}

int session_take_file_number(DeviceSession *session) {
    int spare = session->spare_file_number;
    session->spare_file_number = 0;
    return spare ? spare : ++session->last_file_number;
}

void session_give_file_number_back(DeviceSession *session, int number) {
    remove_spare_files(session);
    session->spare_file_number = number;
}

/* Nothing on a remote device is used twice, since only a round trip could tell whether it is empty. */
const char *session_new_remote_path(DeviceSession *session, Arena *arena) {
    return arena_format(arena, "%s/%s%d", session->remote_directory, session->remote_prefix,
                        ++session->last_file_number);
}

void session_warn_if_shared(const DeviceSession *session) {
    if (session->claim < 0 || !device_is_shared(session->claim, session->device->identity)) return;
    Buffer warning = {0};
    buffer_format(&warning,
                  "another run was using the device \"%s\" at the same time, so each may have slowed the other",
                  session->device->name);
    recorder_warn(session->recorder, warning.data);
    buffer_free(&warning);
}

/* The data and the repositories, and those of tare's own files that the commands name. */
static Value *list_resources(Arena *arena, const Plan *plan) {
    Value *resources = value_overlay(arena, plan->resources, NULL);
    for (size_t i = 0; i < plan->placeholders->length; i++) {
        const char *name = value_key_at(plan->placeholders, i)->text;
        if (text_equal(name, "tare.program") || text_starts(name, "tare.suites."))
            value_put(resources, name, scope_find(&(Scope){.arena = arena}, name));
    }
    return resources;
}

static bool set_up_remote(DeviceSession *session, const Plan *plan, Error *error) {
    Arena *arena = session->arena;
    for (size_t i = 0; i < plan->variant_count; i++)
        if (plan->variants[i].ref)
            return fail_system(error, "it has one working folder, so git revisions cannot be compared on it");
    const Value *resources = list_resources(arena, plan);
    Value *pushed = value_map(arena);
    for (size_t i = 0; i < resources->length; i++) {
        const char *name = value_key_at(resources, i)->text, *from = value_at(resources, i)->text;
        const char *file_name = text_starts(name, "tare.") ? name + strlen("tare.") : path_name(from);
        const char *to = arena_format(arena, "%s/%s/%s", session->remote_directory, name, file_name);
        if (!session_push(session, from, to, arena, error)) return false;
        value_put_text(pushed, name, to);
    }
    session->resources = pushed;
    session->placed_files = value_map(arena);
    return true;
}

Value *device_context(Arena *arena, const RunConfig *config, const Device *device) {
    Value *context = value_map(arena);
    value_put_text(context, "kind", device->entry->kind);
    value_put(context, "options", device->entry->options);
    value_put_text(context, "run_id", config->run->id);
    value_put_text(context, "directory", config->plan->recipe.directory);
    return context;
}

/* Gives the facts that the kind has learnt of the device, or NULL on failure. */
static Value *prepare_device(DeviceSession *session, Error *error) {
    const RunConfig *config = session->recorder->config;
    Arena *arena = session->arena;
    session->remote_prefix = arena_format(arena, ".tare-%s-%s-", config->run->id, path_name(session->log_directory));
    Value *context = device_context(arena, config, session->device);
    value_put_text(context, "prefix", session->remote_prefix);
    const Value *prepared = call_with_two(session, "prepare", session->device->found, context, arena, error);
    if (!prepared) return NULL;
    session->has_probe = value_get_flag(prepared, "has_probe", false);
    session->has_trial_hooks = value_get_flag(prepared, "has_trial_hooks", false);
    session->instruments = config->job ? config->job->instruments : value_get(prepared, "instruments");
    session->env = value_get(prepared, "env");
    session->remote_directory = value_get_text(prepared, "directory");
    session->slice_size = (size_t)value_get_number(prepared, "workers", 1);
    return value_overlay(arena, value_get(prepared, "facts"), NULL);
}

bool session_open(DeviceSession *session, Error *error) {
    const RunConfig *config = session->recorder->config;
    session->arena = arena_new();
    /* Jobs that share a node have each been given their own part of it. */
    session->claim = config->job ? -1 : device_claim(session->device->identity);
    session->interpreter = config->lua.open(config->lua.context, config->plan->recipe.directory);
    session_warn_if_shared(session);
    if (!make_log_directory(session, error)) return false;

    Value *facts = prepare_device(session, error);
    if (!facts) return false;
    if (session->remote_directory && !set_up_remote(session, config->plan, error)) return false;
    if (session->has_probe && !calibrate(session, facts, error)) return false;
    if (config->job) facts_add_machine(facts);
    recorder_apply(session->recorder,
                   (Change){.kind = CHANGE_DEVICE_FACTS, .device = session->device->name, .facts = facts});
    return true;
}

void session_diagnose(DeviceSession *session) {
    if (session->loss) return;
    Error error;
    bool answers = session_call(session, "diagnose", NULL, session->arena, &error);
    if (!answers && !interrupt_signal()) session->loss = arena_text(session->arena, error.message);
}

bool session_job_is_ending(const DeviceSession *session, Status status) {
    if (!session->recorder->config->job) return false;
    bool was_cleaning = interrupt_set_cleaning(false);
    bool is_ending = !interrupt_sleep(status == STATUS_OK ? 0.1 : 1);
    interrupt_set_cleaning(was_cleaning);
    return is_ending;
}

static void restore_device(DeviceSession *session) {
    const char *name = session->device->name;
    Error error;
    if (session_call(session, "restore", NULL, session->arena, &error)) return;
    message("tare: error: device \"%s\": %s", name, error.message);
    recorder_warn(session->recorder, arena_format(session->arena, "the device \"%s\" was not restored", name));
    session->recorder->has_lost_device = true;
}

void session_close(DeviceSession *session) {
    bool was_cleaning = interrupt_set_cleaning(true);
    probes_close(&session->probes);
    for (size_t i = 0; i < session->duet_probe_count; i++) probes_close(session->duet_probes[i]);
    restore_device(session);
    session->recorder->config->lua.close(session->interpreter);
    remove_spare_files(session);
    rmdir(session->log_directory); /* It goes only if it is empty. */
    if (session->claim >= 0) close(session->claim);
    arena_free(session->arena);
    interrupt_set_cleaning(was_cleaning);
}
