#include "engine/profiling.h"

#include "base/clock.h"
#include "base/file.h"
#include "engine/attempt.h"
#include "profile/formats.h"

/* The rounds for a comparison and for a case by itself: the most, those for counts that are exact, and those that no
   budget cuts. */
typedef struct {
    int most, when_exact, least;
} Rounds;

static const Rounds COMPARED = {10, 3, 5}, ALONE = {3, 1, 1};
#define USUAL_BUDGET 60.0

typedef struct {
    Task *task;
    ClassInstance *instance;
    Preparation preparation;
    Stacks *stacks;
    Coverage covers;
    bool has_failed;
} ProfiledSide;

static bool has_profile(Recorder *recorder, const Task *task) {
    CaseTree tree = {.arena = arena_new()};
    bool has_one = recorder_read_case(recorder, &task->stored, READ_CASES, &tree) && tree.cases->profile;
    arena_free(tree.arena);
    return has_one;
}

size_t profiling_choose(Recorder *recorder, Task **tasks, size_t count) {
    bool is_wanted = false, has_all = true;
    for (size_t i = 0; i < count; i++) is_wanted = is_wanted || task_settings(tasks[i])->profiles;
    if (!is_wanted) return 0;
    if (count == 1) return !tasks[0]->has_failed && !has_profile(recorder, tasks[0]);

    Arena *arena = arena_new();
    int64_t *rows = arena_allocate(arena, count * sizeof *rows);
    for (size_t i = 0; i < count; i++) rows[i] = tasks[i]->stored.row;
    Names changed = recorder_changed_sides(recorder, rows, count, arena);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (names_find(changed, tasks[i]->stored.pairing.side) == NOT_FOUND) continue;
        has_all = has_all && has_profile(recorder, tasks[i]);
        tasks[kept++] = tasks[i];
    }
    arena_free(arena);
    return has_all ? 0 : kept;
}

static void warn(const ProfiledSide *side, const char *warning) {
    recorder_apply(side->instance->session->recorder,
                   (Change){.kind = CHANGE_CASE_WARNING, .target = &side->task->stored, .message = warning});
}

static void give_up(ProfiledSide *side, const char *cause) {
    side->has_failed = true;
    warn(side, arena_format(side->stacks->arena, "it has no profile: %s", cause));
}

static bool read_profile(ProfiledSide *side, const Value *profile, Arena *arena, Error *error) {
    const Value *paths = value_get(profile, "files");
    if (!value_count(paths)) return fail_input(error, "the profiler gave no file");
    Part *files = arena_allocate(arena, paths->length * sizeof *files);
    for (size_t i = 0; i < paths->length; i++) {
        const char *path = value_to_text(arena, value_at(paths, i));
        files[i] = (Part){.path = path, .name = path};
    }
    side->covers = coverage_from_name(value_get_text(profile, "covers"));
    const char *format = value_get_text(profile, "format"), *unit = value_get_text(profile, "unit");
    if (profile_read_trial(side->stacks, format, files, paths->length, unit, error)) return true;
    return error_prefix(error, "%s, read as %s: ", files->path, format ? format : "nothing");
}

static AttemptResult run_attempt(const ProfiledSide *side, int number, Arena *arena) {
    const Task *task = side->task;
    const Settings *settings = task_settings(task);
    Value *instruments = value_list(arena);
    if (settings->wrap) value_push_text(instruments, "wrap");
    if (settings_profiler(settings)) value_push_text(instruments, settings_profiler(settings));
    AttemptSpec spec = {.purpose = ATTEMPT_PROFILED,
                        .instance = side->instance,
                        .planned = task->planned,
                        .number = number,
                        .probes = &side->instance->session->probes,
                        .instruments = instruments};
    if (task->attempt_count) spec.usual_seconds = (task->busy_seconds - task->instrument_seconds) / task->attempt_count;
    AttemptResult result;
    attempts_run(&spec, 1, arena, &result);
    return result;
}

/* The files of a trial that went well are removed, since a profiler's are large. */
static void add_trial(ProfiledSide *side, int number) {
    side->preparation.prepare(side->preparation.context, side->task);
    Arena *arena = arena_new();
    AttemptResult result = run_attempt(side, number, arena);
    const Trial *trial = &result.builder->own->trial;
    for (size_t i = 0; i < trial->warnings->length; i++) warn(side, value_at(trial->warnings, i)->text);
    Error error;
    if (trial->status == STATUS_INTERRUPTED) side->has_failed = true;
    else if (trial->status != STATUS_OK && trial->log)
        give_up(side, arena_format(arena, "%s; the log is %s", trial->message, trial->log));
    else if (trial->status != STATUS_OK) give_up(side, trial->message);
    else if (!read_profile(side, result.profile, arena, &error)) give_up(side, error.message);
    else directory_remove(result.folder);
    arena_free(arena);
}

static void store_profile(const ProfiledSide *side) {
    DeviceSession *session = side->instance->session;
    Arena *arena = side->stacks->arena;
    const Settings *settings = task_settings(side->task);
    Profile profile = stacks_to_profile(side->stacks);
    profile.covers = side->covers;
    profile.profiler =
        settings_profiler(settings) ? settings_profiler(settings) : value_get_text(settings->profiler, "format");
    profile.folded =
        arena_format(arena, "%s/profile-%lld.folded", session->log_directory, (long long)side->task->stored.row);
    Error error;
    if (!stacks_write_folded(side->stacks, profile.folded, &error)) {
        warn(side, error.message);
        profile.folded = NULL;
    }
    recorder_apply(session->recorder,
                   (Change){.kind = CHANGE_PROFILE, .target = &side->task->stored, .profile = &profile});
}

/* The sides take their turns in a random order, as timed ones do. False if the run is stopping. */
static bool run_round(ProfiledSide *sides, size_t count, int number, int most, Arena *arena) {
    DeviceSession *session = sides->instance->session;
    size_t *order = arena_allocate(arena, count * sizeof *order);
    draw_order(session->recorder->config->run->seed, sides->task->planned->group, -number, order, count);
    for (size_t i = 0; i < count; i++) {
        ProfiledSide *side = &sides[order[i]];
        Progress progress = {side->task->stored.id, side->task->stored.device, "profile", number, most};
        meter_show(session->meter, progress, 0);
        if (!side->has_failed) add_trial(side, number);
        if (session->loss || recorder_should_stop(session->recorder)) return false;
    }
    return true;
}

static bool has_enough(const ProfiledSide *sides, Rounds rounds, int number, double seconds) {
    double budget = task_settings(sides->task)->trials.budget;
    if (sides->has_failed || number >= (sides->stacks->is_exact ? rounds.when_exact : rounds.most)) return true;
    return number >= rounds.least && seconds > (budget ? budget : USUAL_BUDGET);
}

void profiling_run(Task *const *tasks, ClassInstance *const *instances, size_t count, Preparation preparation) {
    Arena *arena = arena_new();
    ProfiledSide *sides = arena_allocate(arena, count * sizeof *sides);
    for (size_t i = 0; i < count; i++)
        sides[i] = (ProfiledSide){tasks[i], instances[i], preparation, stacks_new(arena)};
    Rounds rounds = count > 1 ? COMPARED : ALONE;
    double start = clock_seconds();
    bool is_whole = true;
    for (int number = 0; is_whole && !has_enough(sides, rounds, number, clock_seconds() - start); number++)
        is_whole = run_round(sides, count, number + 1, rounds.most, arena);
    for (size_t i = 0; is_whole && i < count; i++)
        if (!sides[i].has_failed) store_profile(&sides[i]);
    recorder_add_phase(instances[0]->session->recorder, "profiles", clock_seconds() - start);
    arena_free(arena);
}
