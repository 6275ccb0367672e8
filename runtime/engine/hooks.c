#include "engine/hooks.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "engine/service.h"

Fate outcome_fate(const Outcome *outcome, const Command *command, Arena *arena) {
    static const Status statuses[] = {
        [ENDED_BY_ITSELF] = STATUS_FAILED, [ENDED_BY_TIMEOUT] = STATUS_TIMEOUT, [ENDED_BY_CANCEL] = STATUS_INTERRUPTED,
        [ENDED_BY_FLOOD] = STATUS_FAILED,  [ENDED_NOT_STARTED] = STATUS_FAILED, [ENDED_BY_ERROR] = STATUS_ERROR,
    };
    if (outcome_is_success(outcome)) return (Fate){STATUS_OK, NULL};
    const char *message = outcome_describe(outcome, command, arena);
    if (outcome->ending == ENDED_NOT_STARTED && strchr(path_name(command->arguments[0]), ' '))
        message = arena_format(
            arena, "%s (an item of a list, or a placeholder, is always one word; `steps` holds several commands)",
            message);
    return (Fate){statuses[outcome->ending], message};
}

bool job_is_being_ended(const Station *station, Status status) {
    if (!station->shared->job->share) return false;
    bool was_cleaning = interrupt_set_cleaning(false), is_ended = !interrupt_sleep(status == STATUS_OK ? 0.1 : 1);
    interrupt_set_cleaning(was_cleaning);
    return is_ended;
}

Fate hook_run(Station *station, Stage *stage, const Scene *scene, Steps steps, const char *name,
              const char *failure_log) {
    const Settings *settings = scene->settings;
    for (size_t i = 0; i < steps.count; i++) {
        int64_t offset = file_size(stage->log) > 0 ? file_size(stage->log) : 0;
        /* A clean-up must run even when the workspace is gone or full. */
        const char *log = file_append(stage->log, "", 0, &(Error){0}) ? stage->log : NULL;
        Command command = {
            .output = log,
            .errors = log,
            /* A set-up may build or download for far longer than any trial should take. */
            .timeout = steps.items[i].timeout ? steps.items[i].timeout
                       : failure_log          ? settings->timeout
                                              : 0,
            .max_output = settings->max_output ? settings->max_output + (double)offset : 0,
            .flags = RUN_KEEP_TREE,
        };
        Outcome outcome = station_run(station, &stage->probes, scene, &steps.items[i], &command);
        command.max_output = settings->max_output;
        /* In rounds every class is open at once, and a probe for each would use up the descriptors. */
        stage->has_residents |= (outcome.flags & DONE_LEFT_RUNNING) != 0;
        if (settings->in_rounds && !stage->has_residents) probes_close(&stage->probes);
        Fate fate = outcome_fate(&outcome, &command, scene->arena);
        if (fate.status == STATUS_OK) continue;
        if (job_is_being_ended(station, fate.status)) return (Fate){STATUS_INTERRUPTED, "interrupted"};
        if (failure_log) file_append_file(failure_log, stage->log, offset, &(Error){0});
        return (Fate){fate.status, arena_format(scene->arena, "%s: %s", name, fate.message)};
    }
    return (Fate){STATUS_OK, NULL};
}

/* A file keeps its path below the working folder; one from outside the recipe's folder keeps only its name. */
static Fate place_files(Station *station, const Scene *scene) {
    const Value *files = scene->settings->files, *code = scene->settings->code;
    Arena *arena = scene->arena;
    for (size_t i = 0, count = value_count(files); i < count + value_count(code); i++) {
        const char *name = expand_text(&scene->host.scope, i < count ? value_at(files, i) : value_at(code, i - count));
        const char *path = path_join(arena, station->shared->job->plan->recipe.directory, name);
        if (*name == '/' || strstr(name, "../")) name = path_name(name);
        Error error;
        const char *placed = value_get_text(station->placed, name);
        if (station->remote_directory && scene->settings->variant->name && placed && strcmp(placed, path) != 0)
            return (Fate){STATUS_ERROR,
                          arena_format(arena, "files: %s and %s would both be the device's %s; `data` keeps them apart",
                                       placed, path, name)};
        value_put_text(station->placed, name, path);
        if (station->remote_directory && file_size(path) < 0)
            return (Fate){STATUS_ERROR, arena_format(arena, "files: there is no %s", path)};
        if (station->remote_directory &&
            !station_copy(station, "push", path, path_join(arena, station->remote_directory, name), arena, &error))
            return (Fate){STATUS_ERROR, arena_format(arena, "files: %s", error.message)};
    }
    return (Fate){STATUS_OK, NULL};
}

static void run_class_hook(Station *station, Stage *stage, bool is_setup) {
    const Settings *settings = &stage->owner->settings;
    const char *name = is_setup ? "setup" : "teardown";
    Steps steps = is_setup ? settings->setup : settings->teardown;
    if (steps.count || (is_setup && settings->service))
        shared_show(
            station->shared,
            (Progress){.subject = stage->owner->name, .device = station->device->name, .stage = name, .is_new = true},
            0);
    double start = clock_seconds();
    Scene scene = station_scene(station, arena_new(), stage, settings, NULL, 0, NULL);
    Fate fate = is_setup ? place_files(station, &scene) : (Fate){STATUS_OK, NULL};
    if (fate.status == STATUS_OK) fate = hook_run(station, stage, &scene, steps, name, NULL);
    if (fate.status == STATUS_OK && is_setup && settings->service) fate = service_start(station, stage, &scene);
    if (fate.status != STATUS_OK && fate.status != STATUS_INTERRUPTED) {
        message("tare: error: %s: %s; its log is %s", stage->owner->name, fate.message, stage->log);
        if (!stage->failure) stage->failure = arena_text(station->arena, fate.message);
        station_diagnose(station);
    }
    if (!is_setup) probes_close(&stage->probes);
    arena_free(scene.arena);
    shared_add_phase(station->shared, name, clock_seconds() - start);
}

void stage_set_up(Station *station, Stage *stage) {
    stage->is_open = stage->probes.is_for_hooks = true;
    stage->log = arena_format(station->arena, "%s/hooks-%zu.log", station->log_directory, stage->owner->position + 1);
    if (stage->owner->settings.service) stage->port = service_free_port();
    stage->start_time = clock_now();
    run_class_hook(station, stage, true);
    stage->ready_time = clock_now();
}

void stage_tear_down(Station *station, Stage *stage) {
    bool was_cleaning = interrupt_set_cleaning(true);
    service_stop(station, stage);
    run_class_hook(station, stage, false);
    stage->is_open = false;
    if (file_size(stage->log) == 0) unlink(stage->log);
    interrupt_set_cleaning(was_cleaning);
}
