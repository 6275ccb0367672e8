#include "engine/search.h"

#include <math.h>

#include "base/number.h"

typedef struct {
    Recorder *recorder;
    const Task *search;
    TryRunner runner;
    Arena *arena;
} Search;

/* How a try has ended. It has passed only if its children have too. */
typedef struct {
    Status status;
    const char *message;
} TryOutcome;

static Task *task_of_try(const Search *search, double value) {
    PlannedCase *planned = arena_allocate(search->arena, sizeof *planned);
    *planned = planned_try(search->arena, search->search->planned, value);
    planned->id = recorder_keep_text(search->recorder, planned->id); /* The progress shows it after the session ends. */
    const Settings *settings = &planned->method->settings;
    Task *task = arena_allocate(search->arena, sizeof *task);
    *task = (Task){.planned = planned, .expected_trials = settings->trials.least};
    task->stored = (Case){.id = planned->id,
                          .class_name = search->search->stored.class_name,
                          .method = search->search->stored.method,
                          .device = search->search->stored.device,
                          .variant = search->search->stored.variant,
                          .params = value_to_texts(search->arena, planned->params),
                          .rules = settings->rules,
                          .planned = settings->trials.most};
    return task;
}

static TryOutcome try_value(const Search *search, double value) {
    Task *task = task_of_try(search, value);
    recorder_add_case(search->recorder, &task->stored);
    if (task->stored.row) search->runner.run(search->runner.context, task);

    TryOutcome outcome = {STATUS_INTERRUPTED};
    CaseTree tree = {.arena = arena_new()};
    bool is_read = task->stored.row && recorder_analyse_case(search->recorder, &task->stored, &tree);
    for (size_t i = 0; is_read && i < tree.count && (i == 0 || outcome.status == STATUS_OK); i++) {
        const char *message = tree.cases[i].message;
        outcome.status = tree.cases[i].status;
        outcome.message = arena_format(search->arena, "at %s=%s: %s", task->stored.rules->tried,
                                       number_format(value).text, message ? message : status_name(outcome.status));
        if (i > 0 && outcome.status == STATUS_SKIPPED) outcome.status = STATUS_OK;
    }
    arena_free(tree.arena);
    return outcome;
}

/* `best` is the largest value that has passed, and `bad` the least that has not; either may be NaN. NaN when done. */
static double next_value(const Value *range, double best, double bad) {
    double from = value_get_number(range, "from", 0), to = value_get_number(range, "to", 0);
    if (isnan(best)) return isnan(bad) ? from : NAN;
    if (isnan(bad)) return best < to ? fmin(fmax(2 * best, 1), to) : NAN;
    return bad - best > 1 ? floor((best + bad) / 2) : NAN;
}

TrialBuilder *search_run(Recorder *recorder, const Task *task, TryRunner runner, Arena *arena) {
    Search search = {recorder, task, runner, arena};
    const Value *range = value_at(task_settings(task)->search, 0);
    TrialBuilder *builder = trial_builder_new(arena, task_settings(task));
    Trial *trial = &builder->own->trial;
    double best = NAN, bad = NAN, value;
    while (!isnan(value = next_value(range, best, bad))) {
        TryOutcome outcome = try_value(&search, value);
        if (recorder_should_stop(recorder) || outcome.status == STATUS_RUNNING || outcome.status == STATUS_INTERRUPTED)
            return NULL;
        /* Neither an error nor a skip says anything of where the limit is. */
        if (outcome.status == STATUS_ERROR || outcome.status == STATUS_SKIPPED) {
            trial_fail_once(trial, outcome.status, outcome.message);
            return builder;
        }
        if (outcome.status == STATUS_OK) best = value;
        else bad = value;
        if (isnan(best))
            trial_fail_once(trial, STATUS_FAILED, arena_format(arena, "no value passes; %s", outcome.message));
    }
    if (!isnan(best))
        trial_add_sample(arena, trial, sample_new(SEARCH_BEST, NULL, BETTER_HIGHER, ORIGIN_BENCHMARK, best));
    return builder;
}
