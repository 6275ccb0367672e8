#include "engine/station.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "host/facts.h"
#include "plan/shell.h"

enum { CALIBRATION_RUNS = 5 };

bool station_can(const Station *station, const char *action) {
    return value_get_flag(station->prepared, action, false);
}

const Value *station_act(Station *station, const char *action, const Value *first, const Value *second, Arena *arena,
                         Error *error) {
    return station->shared->job->lua.act(station->session, action, (const Value *[]){first, second, NULL}, arena,
                                         error);
}

bool station_copy(Station *station, const char *action, const char *from, const char *to, Arena *arena, Error *error) {
    return station_act(station, action, value_text(arena, from), value_text(arena, to), arena, error);
}

void probes_close(Probes *probes) {
    probe_close(probes->on_device);
    probe_close(probes->on_host);
    probes->on_device = probes->on_host = NULL;
}

static Probe *usable_probe(Station *station, Probes *probes, bool is_remote, Arena *arena, Error *error) {
    Probe **slot = is_remote ? &probes->on_device : &probes->on_host;
    if (*slot && probe_is_usable(*slot)) return *slot;
    probe_close(*slot);
    *slot = NULL;
    if (!is_remote && (station->remote_directory || !station_can(station, "probe"))) {
        const char *program = probe_program(error);
        return *slot = program ? probe_open((const char *[]){program, NULL}, error) : NULL;
    }
    const Value *words =
        station_act(station, "probe", value_text(arena, probes->is_for_hooks ? "hooks" : "trials"), NULL, arena, error);
    return *slot = words ? probe_open(value_to_words(arena, words), error) : NULL;
}

/* The least time in which this device runs a program that does nothing. Also shows that its probe works. */
static bool calibrate(Station *station, Value *facts, Error *error) {
    Probe *probe = usable_probe(station, &station->measuring, station->remote_directory, station->arena, error);
    double least = NAN;
    for (int i = 0; probe && i < CALIBRATION_RUNS; i++) {
        Outcome outcome =
            probe_run(probe, &(Command){.arguments = (const char *[]){"true", NULL}, .timeout = 5}, station->arena);
        if (!outcome_is_success(&outcome)) break;
        least = fmin(least, outcome.wall_time);
    }
    value_put_number(facts, "start_cost", least);
    return probe;
}

/* Each device, and each resumption, takes the first folder that is free. */
static bool make_log_directory(Station *station, Error *error) {
    const Job *job = station->shared->job;
    const char *parent = store_run_directory(job->store, job->run, station->arena);
    for (int number = 1;; number++) {
        station->log_directory = arena_format(station->arena, "%s/%d", parent, number);
        if (mkdir(station->log_directory, 0777) == 0) return true;
        if (errno != EEXIST) return fail_system(error, "cannot make the folder %s: %m", station->log_directory);
    }
}

void station_check_claim(const Station *station) {
    if (station->claim < 0 || !device_is_shared(station->claim, station->device->identity)) return;
    Buffer warning = {0};
    buffer_format(&warning,
                  "another run was using the device \"%s\" at the same time, so each may have slowed the other",
                  station->device->name);
    shared_warn(station->shared, warning.data);
    buffer_free(&warning);
}

/* The data and the repositories, and those of tare's own files that the commands name. */
static bool push_resources(Station *station, const Plan *plan, Error *error) {
    Arena *arena = station->arena;
    Value *pushed = value_map(arena), *resources = value_overlay(arena, plan->resources, NULL);
    for (size_t i = 0; i < plan->placeholders->length; i++) {
        const char *name = value_key_at(plan->placeholders, i)->text;
        if (!strcmp(name, "tare.program") || text_starts(name, "tare.suites."))
            value_put(resources, name, scope_find(&(Scope){.arena = arena}, name));
    }
    station->resources = pushed;
    for (size_t i = 0; station->remote_directory && i < resources->length; i++) {
        const char *name = value_key_at(resources, i)->text, *from = value_at(resources, i)->text;
        const char *to = arena_format(arena, "%s/%s/%s", station->remote_directory, name,
                                      text_starts(name, "tare.") ? name + strlen("tare.") : path_name(from));
        if (!station_copy(station, "push", from, to, arena, error)) return false;
        value_put_text(pushed, name, to);
    }
    return true;
}

Value *device_context(Arena *arena, const Job *job, const Device *device) {
    Value *context = value_map(arena);
    value_put_text(context, "kind", device->entry->kind);
    value_put(context, "options", device->entry->options);
    value_put_text(context, "run_id", job->run->id);
    value_put_text(context, "directory", job->plan->recipe.directory);
    return context;
}

bool station_open(Station *station, Error *error) {
    const Job *job = station->shared->job;
    Arena *arena = station->arena = arena_new();
    station->serial = 1;
    station->placed = value_map(arena);
    /* Jobs that share a node have each been given their own part of it. */
    station->claim = job->share ? -1 : device_claim(station->device->identity);
    station->session = job->lua.open(job->lua.context, job->plan->recipe.directory);
    station_check_claim(station);
    if (!make_log_directory(station, error)) return false;

    Value *context = device_context(arena, job, station->device);
    station->prefix = arena_format(arena, ".tare-%s-%s-", job->run->id, path_name(station->log_directory));
    value_put_text(context, "prefix", station->prefix);
    station->prepared = station_act(station, "prepare", station->device->found, context, arena, error);
    if (!station->prepared) return false;
    station->remote_directory = value_get_text(station->prepared, "directory");
    for (size_t i = 0; station->remote_directory && i < job->plan->variant_count; i++)
        if (job->plan->variants[i].ref)
            return fail_system(error, "it has one working folder, so git revisions cannot be compared on it");
    if (!push_resources(station, job->plan, error)) return false;
    Value *facts = value_overlay(arena, value_get(station->prepared, "facts"), NULL);
    if (station_can(station, "probe") && !calibrate(station, facts, error)) return false;
    if (job->share) facts_add_machine(facts);
    shared_add_facts(station->shared, station->device->name, facts);
    return true;
}

void station_diagnose(Station *station) {
    Error error;
    if (!station->loss && !station_act(station, "diagnose", NULL, NULL, station->arena, &error) && !interrupt_signal())
        station->loss = arena_text(station->arena, error.message);
}

void station_close(Station *station) {
    bool was_cleaning = interrupt_set_cleaning(true);
    probes_close(&station->measuring);
    Error error;
    if (!station_act(station, "restore", NULL, NULL, station->arena, &error)) {
        message("tare: error: device \"%s\": %s", station->device->name, error.message);
        shared_warn(station->shared,
                    arena_format(station->arena, "the device \"%s\" was not restored", station->device->name));
        station->shared->has_lost_device = true;
    }
    station->shared->job->lua.close(station->session);
    const char *unused = arena_format(station->arena, "%s/%d", station->log_directory, station->serial);
    const char *unused_log = arena_format(station->arena, "%s.log", unused);
    if (file_size(unused_log) == 0) unlink(unused_log);
    rmdir(unused);
    rmdir(station->log_directory); /* only if it is empty */
    if (station->claim >= 0) close(station->claim);
    arena_free(station->arena);
    interrupt_set_cleaning(was_cleaning);
}

static Site make_site(const Station *station, const Scene *scene, const Stage *stage, const PlannedCase *planned,
                      int trial, const char *base, const char *stem) {
    Arena *arena = scene->arena;
    Site site = {.is_remote = base == station->remote_directory, .output_directory = stem};
    Settings settings = *scene->settings;
    settings.root = base;
    settings.port = stage->port;
    if (site.is_remote) settings.resources = station->resources;
    site.scope = settings_scope(arena, &settings, planned ? planned->params : NULL, station->device->name, trial, stem);
    site.directory = settings_directory(scene->settings, &site.scope, base);
    bool is_device = site.is_remote || !station->remote_directory;
    Value *variables = value_overlay(arena, is_device ? value_get(station->prepared, "env") : NULL, site.scope.env);
    value_put_text(variables, "PWD", site.directory);
    if (planned) {
        site.metrics_path = arena_format(arena, "%s.metrics", stem);
        value_put_text(variables, "TARE_METRICS", site.metrics_path);
        value_put_text(variables, "TARE_OUTPUT_DIR", stem);
        value_put_text(variables, "TARE_CASE", planned->id);
        value_put_number(variables, "TARE_TRIAL", trial);
    }
    site.environment = environment_words(arena, variables);
    return site;
}

/* Nothing on a remote device is used twice, since only a round trip could tell whether it is empty. */
static const char *remote_path(Station *station, Arena *arena) {
    return arena_format(arena, "%s/%s%d", station->remote_directory, station->prefix, station->serial++);
}

Scene station_scene(Station *station, Arena *arena, const Stage *stage, const Settings *settings,
                    const PlannedCase *planned, int trial, const char *stem) {
    Scene scene = {.arena = arena, .settings = settings};
    scene.device = scene.host =
        make_site(station, &scene, stage, planned, trial, plan_root(station->shared->job->plan, settings), stem);
    if (station->remote_directory)
        scene.device = make_site(station, &scene, stage, planned, trial, station->remote_directory,
                                 stem ? remote_path(station, arena) : NULL);
    return scene;
}

static Outcome lost(const Error *error, Arena *arena) {
    return (Outcome){.ending = interrupt_signal() ? ENDED_BY_CANCEL : ENDED_BY_ERROR,
                     .message = arena_text(arena, error->message)};
}

/* For a device on which no probe can run. What its kind does not measure is NaN. */
static Outcome run_by_kind(Station *station, const Command *command, Arena *arena) {
    Value *request = value_map(arena);
    const char *const *lists[] = {command->arguments, command->environment};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        Value *words = value_list(arena);
        for (const char *const *word = lists[i]; *word; word++) value_push_text(words, *word);
        value_put(request, i ? "env" : "arguments", words);
    }
    value_put_text(request, "directory", command->directory);
    value_put(request, "is_hook", value_flag(arena, command->flags & RUN_KEEP_TREE));
    value_put_text(request, "log", command->output ? command->output : command->errors);
    value_put_number(request, "timeout", command->timeout ? command->timeout : NAN);
    Error error;
    double start = clock_seconds();
    const Value *answer = station_act(station, "run", request, NULL, arena, &error);
    if (!answer) return lost(&error, arena);
    return (Outcome){
        .ending = value_get_flag(answer, "timed_out", false) ? ENDED_BY_TIMEOUT
                  : interrupt_signal()                       ? ENDED_BY_CANCEL
                                                             : ENDED_BY_ITSELF,
        .exit_code = (int)value_get_number(answer, "exit_code", 0),
        .wall_time = value_get_number(answer, "wall_time", clock_seconds() - start),
        .user_time = value_get_number(answer, "user_time", NAN),
        .system_time = value_get_number(answer, "system_time", NAN),
        .peak_memory = value_get_number(answer, "peak_memory", NAN),
        .message =
            value_get_text(answer, "basis") ? value_get_text(answer, "basis") : "the host's clock, with the transport",
    };
}

static bool pull_log(Station *station, const char *remote, const char *log, Arena *arena, Error *error) {
    const char *part = arena_format(arena, "%s.part", log);
    bool ok = station_copy(station, "pull", remote, part, arena, error) && file_append(log, "", 0, error) &&
              file_append_file(log, part, 0, error);
    unlink(part);
    return ok;
}

/* Brings home what a remote step printed and wrote, even after an interrupt. */
static bool pull_step(Station *station, const Scene *scene, const Command *remote, const Command *own, Error *error) {
    Arena *arena = scene->arena;
    bool was_cleaning = interrupt_set_cleaning(true), has_two_logs = remote->output && remote->output != remote->errors;
    bool ok = pull_log(station, remote->errors, own->errors, arena, error) &&
              (!has_two_logs || pull_log(station, remote->output, own->output, arena, error)) &&
              (!scene->device.output_directory || station_copy(station, "pull", scene->device.output_directory,
                                                               scene->host.output_directory, arena, error));
    interrupt_set_cleaning(was_cleaning);
    return ok;
}

static const Site *fill_in(const Probes *probes, const Scene *scene, const Step *step, Command *command) {
    const Site *site = step->on_host ? &scene->host : &scene->device;
    command->arguments = command_arguments(&site->scope, step->command);
    command->environment = site->environment;
    command->directory = site->directory;
    if (!probes->is_for_hooks) command->input = expand_text(&site->scope, scene->settings->input);
    return site;
}

bool station_start(Station *station, Probes *probes, const Scene *scene, const Step *step, Command *command,
                   Running *running, Error *error) {
    Arena *arena = scene->arena;
    const Site *site = fill_in(probes, scene, step, command);
    *running = (Running){usable_probe(station, probes, site->is_remote, arena, error), *scene, *command, *command,
                         site->is_remote && command->errors};
    if (!running->probe) return false;
    Command *remote = &running->remote;
    if (running->is_remote) {
        const char **folders = arena_allocate(arena, 2 * sizeof *folders);
        folders[0] = site->output_directory;
        remote->folders = folders;
        remote->errors = remote_path(station, arena);
        if (command->output)
            remote->output = command->output == command->errors ? remote->errors : remote_path(station, arena);
    }
    probe_start(running->probe, remote);
    return true;
}

Outcome station_finish(Station *station, Running *running) {
    Outcome outcome = probe_finish(running->probe, running->scene.arena);
    Error error;
    bool is_home =
        !running->is_remote || pull_step(station, &running->scene, &running->remote, &running->command, &error);
    return is_home || outcome.ending == ENDED_BY_ERROR ? outcome : lost(&error, running->scene.arena);
}

Outcome station_run(Station *station, Probes *probes, const Scene *scene, const Step *step, Command *command) {
    if (!step->on_host && !station_can(station, "probe")) {
        fill_in(probes, scene, step, command);
        return run_by_kind(station, command, scene->arena);
    }
    Running running;
    Error error;
    return station_start(station, probes, scene, step, command, &running, &error) ? station_finish(station, &running)
                                                                                  : lost(&error, scene->arena);
}
