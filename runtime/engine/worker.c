#include "engine/worker.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "engine/measurement.h"
#include "engine/profiling.h"
#include "engine/search.h"

static size_t class_position(const Task *task) { return task->planned->method->owner->position; }
static ClassInstance *class_of(const Worker *worker, const Task *task) {
    return &worker->classes[class_position(task)];
}
static bool should_stop(const Worker *worker) { return worker->session.loss || recorder_should_stop(worker->recorder); }
static bool expects_failure(const Task *task) { return task->stored.rules->expects_failure; }

static bool is_unexpected_failure(const Task *task, Status status) {
    return status_is_bad(status) && !expects_failure(task);
}

static bool wants_retry(const Task *task, Status status, int attempt) {
    return is_unexpected_failure(task, status) && attempt <= task_settings(task)->retries;
}

static void show_attempt(const Worker *worker, const Task *task, const char *activity, int number, int count) {
    /* The variants of a case have one id, so only the control announces it. */
    bool speaks_for_id = !task->stored.variant || !task->stored.pairing.side || task->stored.pairing.is_control;
    Progress progress = {.subject = task->stored.id,
                         .device = task->stored.device,
                         .activity = activity,
                         .number = number,
                         .count = count,
                         .is_new = !task->attempt_count && speaks_for_id};
    meter_show(worker->meter, progress, task->attempt_count ? task->busy_seconds / task->attempt_count : 0);
}

/* The tasks whose attempts run at the same time: one by itself, or the sides of a duet. */
typedef struct {
    Task **tasks;
    size_t count;
} Lineup;

static double add_instrument_attempts(Task *task, const Measurement *timed) {
    if (!value_count(timed->disturbing)) return 0;
    double start = clock_seconds();
    measure_with_instruments(timed);
    double seconds = clock_seconds() - start;
    task->instrument_seconds += seconds;
    return seconds;
}

/* Writing much output to a log takes time and room. True if the attempt is to be forgotten for that reason. */
static bool begins_to_discard(const Worker *worker, Task *task, const Measurement *measured) {
    enum { MOST_UNREAD_BYTES = 64 << 10 };
    const Trial *trial = &measured->builder->own->trial;
    if (task_settings(task)->output != OUTPUT_AUTO || task->attempt_count || task->discards_output) return false;
    if (trial->status != STATUS_OK || measured->unread_bytes <= MOST_UNREAD_BYTES) return false;
    task->discards_output = true;
    if (trial->log) unlink(trial->log);
    const char *note = "its first run printed over 64 KiB and does not count; the rest print to /dev/null, unless "
                       "you give `--output keep`";
    recorder_apply(worker->recorder, (Change){.kind = CHANGE_CASE_WARNING, .target = &task->stored, .message = note});
    return true;
}

static Measurement *run_timed_attempt(Worker *worker, Lineup lineup, int number) {
    Measurement *sides = arena_allocate(worker->attempt_arena, lineup.count * sizeof *sides);
    for (bool is_repeated = true; is_repeated;) {
        for (size_t i = 0; i < lineup.count; i++)
            sides[i] = (Measurement){class_of(worker, lineup.tasks[i]), lineup.tasks[i]->planned,
                                     lineup.tasks[i]->discards_output};
        measure_timed(sides, lineup.count, number, worker->attempt_arena);
        is_repeated = false;
        for (size_t i = 0; i < lineup.count; i++)
            if (begins_to_discard(worker, lineup.tasks[i], &sides[i]) && number) is_repeated = true;
    }
    return sides;
}

/* `number` is 0 for a warm-up. Gives one for each task, or NULL if the run was interrupted during the cooldown. */
static const Measurement *run_attempt(Worker *worker, Lineup lineup, int number) {
    double start = clock_seconds();
    if (worker->has_run_attempt && !interrupt_sleep(task_settings(*lineup.tasks)->cooldown)) return NULL;
    worker->has_run_attempt = true;
    arena_reset(worker->attempt_arena);
    const Measurement *sides = run_timed_attempt(worker, lineup, number);

    double seconds_each = (clock_seconds() - start) / (double)lineup.count;
    for (size_t i = 0; i < lineup.count; i++) {
        Task *task = lineup.tasks[i];
        double seconds = seconds_each + add_instrument_attempts(task, &sides[i]);
        task->attempt_count++;
        task->child_count = sides[i].builder->case_count - 1;
        task->busy_seconds += seconds;
        worker->trial_seconds += seconds;
    }
    return sides;
}

static void warm_up(Worker *worker, Task *task) {
    int count = task_settings(task)->warmup;
    for (int i = 1; i <= count && !should_stop(worker); i++) {
        double busy_before = task->busy_seconds;
        show_attempt(worker, task, "warm-up", i, count);
        const Measurement *measured = run_attempt(worker, (Lineup){&task, 1}, 0);
        const TrialBuilder *builder = measured ? measured->builder : NULL;
        meter_count_one(worker->meter, task->busy_seconds - busy_before);
        if (!builder || !is_unexpected_failure(task, builder->own->trial.status)) continue;
        const char *warning = arena_format(builder->arena, "a warm-up did not pass: %s", builder->own->trial.message);
        recorder_apply(worker->recorder,
                       (Change){.kind = CHANGE_CASE_WARNING, .target = &task->stored, .message = warning});
    }
}

/* Starts the service that the task needs, if another one runs or none. True if it has. */
static bool provide_service(Worker *worker, Task *task) {
    ClassInstance *instance = class_of(worker, task);
    if (!class_lacks_service(instance, task->planned)) return false;
    for (size_t i = 0; i < worker->recorder->config->plan->class_count; i++) {
        ClassInstance *other = &worker->classes[i];
        if (!other->is_open || other == instance) continue;
        if (service_is_exclusive(&instance->owner->settings) || service_is_exclusive(&other->owner->settings))
            class_stop_service(other);
    }
    class_start_service(instance, task->planned);
    return true;
}

/* A class is set up only once one of its trials is found to be missing. False if that set-up has failed. */
static bool begin_task(Worker *worker, Task *task) {
    ClassInstance *instance = class_of(worker, task);
    bool is_search = task->planned->method->tried;
    if (task->has_begun) {
        /* A service that has started again is cold again. */
        if (!instance->failure && !is_search && provide_service(worker, task)) warm_up(worker, task);
        return !instance->failure;
    }
    task->has_begun = true;
    if (!instance->owner) class_set_up(instance, &worker->session, task->planned->method->owner);
    if (instance->failure) {
        recorder_set_status(worker->recorder, &task->stored, STATUS_ERROR, instance->failure, instance->log);
        return false;
    }
    /* An error from before the run was resumed no longer stands. */
    if (task->stored.status != STATUS_NONE)
        recorder_set_status(worker->recorder, &task->stored, STATUS_NONE, NULL, NULL);
    if (!is_search) provide_service(worker, task);
    warm_up(worker, task);
    return true;
}

static void record_attempt(const Worker *worker, Task *task, TrialBuilder *builder) {
    /* What an interrupted attempt has reported of its children is cut short, and the attempt will be run again.
       Past the limit they are cut short too. */
    if (builder->own->trial.status == STATUS_INTERRUPTED || builder->has_too_many_children) builder->case_count = 1;
    recorder_apply(worker->recorder, (Change){.kind = CHANGE_ATTEMPT,
                                              .target = &task->stored,
                                              .trials = trial_builder_trials(builder, &task->stored),
                                              .trial_count = builder->case_count});
}

static bool has_expression(const Settings *settings) {
    for (size_t i = 0; i < settings->metric_count; i++)
        if (settings->metrics[i].expression) return true;
    return false;
}

/* An `expr` sees the numbers of one trial, which nothing has brought to the unit of the others. */
static void warn_of_changing_units(Worker *worker, const Task *task, Trial *trial) {
    if (!has_expression(task_settings(task))) return;
    for (const Sample *sample = trial->samples; sample < trial->samples + trial->sample_count; sample++) {
        if (!sample->unit) continue;
        const char *key = arena_format(worker->attempt_arena, "%s\n%s", task->stored.id, sample->metric);
        if (!value_get(worker->first_units, key)) value_put_text(worker->first_units, key, sample->unit);
        if (text_equal(value_get_text(worker->first_units, key), sample->unit)) continue;
        warnings_add(
            trial->warnings,
            arena_format(
                worker->attempt_arena,
                "the unit of %s changes between trials, so an `expr` that uses it is wrong; declare its `unit`",
                sample->metric));
    }
}

static void react_to_failure(const Worker *worker, const Task *task, const Trial *trial) {
    bool is_retried = wants_retry(task, trial->status, trial->attempt);
    if (!task->has_failed && !task->stored.pairing.is_new)
        message("%s: trial %d: %s%s", variant_label(worker->attempt_arena, task->stored.id, task->stored.variant),
                trial->number, trial->message, is_retried ? "; trying again" : "");
    bool fails_run = !is_retried && task->stored.rules->gates && !case_may_fail(&task->stored);
    if (fails_run && worker->recorder->config->fails_fast) worker->recorder->is_stopping = true;
}

/* It is known from the first trial, so the others are not run only to be refused. */
static void check_tree_size(const Worker *worker, const Task *task, const TrialBuilder *builder) {
    int count = builder->own->trial.number, least = task_settings(task)->trials.least;
    if (count < least) count = least;
    if (builder->has_too_many_children || (double)builder->case_count * count <= TREE_MAX_TRIALS) return;
    Error error;
    fail_system(&error, "%s: %d trials of %zu child cases are past the limit of 10,000,000 in all", task->stored.id,
                count, builder->case_count - 1);
    recorder_fail(worker->recorder, &error);
}

/* True if the task wants to try again. */
static bool take_attempt(Worker *worker, Task *task, TrialBuilder *builder, int attempt) {
    Trial *trial = &builder->own->trial;
    trial->attempt = attempt;
    check_tree_size(worker, task, builder);
    warn_of_changing_units(worker, task, trial);
    record_attempt(worker, task, builder);
    if (is_unexpected_failure(task, trial->status)) react_to_failure(worker, task, trial);
    return wants_retry(task, trial->status, attempt);
}

/* The times of a duet belong together, so all its sides try again if one does. */
static void run_attempts(Worker *worker, Lineup lineup, int number, int first_attempt) {
    for (int attempt = first_attempt; !should_stop(worker); attempt++) {
        for (size_t i = 0; i < lineup.count; i++)
            show_attempt(worker, lineup.tasks[i], "trial", number, lineup.tasks[i]->expected_trials);
        const Measurement *sides = run_attempt(worker, lineup, number);
        if (!sides) return;
        bool is_retried = false;
        for (size_t i = 0; i < lineup.count; i++)
            if (take_attempt(worker, lineup.tasks[i], sides[i].builder, attempt)) is_retried = true;
        if (is_retried) continue;
        for (size_t i = 0; i < lineup.count; i++) task_note_trial(lineup.tasks[i], sides[i].builder->own->trial.status);
        return;
    }
}

static LastAttempt earlier_attempt(const Worker *worker, const Task *task, int number) {
    if (!worker->recorder->has_earlier_trials) return (LastAttempt){0};
    return recorder_last_attempt(worker->recorder, &task->stored, number);
}

/* An error is not the benchmark's fault, so a resumed run tries that trial again. */
static bool is_finished(const Task *task, LastAttempt last) {
    if (last.status == STATUS_NONE || last.status == STATUS_INTERRUPTED || last.status == STATUS_ERROR) return false;
    return !wants_retry(task, last.status, last.attempt);
}

/* The number of the attempt that the trial needs next, or 0 if a resumed run finds it finished on every side. */
static int next_attempt(const Worker *worker, Lineup lineup, int number) {
    int next = 1, first_sides = earlier_attempt(worker, *lineup.tasks, number).attempt;
    bool is_all_finished = true;
    for (size_t i = 0; i < lineup.count; i++) {
        LastAttempt last = earlier_attempt(worker, lineup.tasks[i], number);
        if (!is_finished(lineup.tasks[i], last) || last.attempt != first_sides) is_all_finished = false;
        /* A new attempt takes the place of an interrupted one. */
        int own_next = last.status == STATUS_INTERRUPTED ? last.attempt : last.attempt + 1;
        if (own_next > next) next = own_next;
    }
    return is_all_finished ? 0 : next;
}

static void run_search(Worker *worker, Task *task, int attempt);

static void run_trial(Worker *worker, Lineup lineup, int number) {
    int attempt = next_attempt(worker, lineup, number);
    Lineup ready = {lineup.tasks, 0};
    for (size_t i = 0; i < lineup.count; i++) {
        Task *task = lineup.tasks[i];
        if (!attempt) task_note_trial(task, earlier_attempt(worker, task, number).status);
        else if (begin_task(worker, task)) ready.tasks[ready.count++] = task;
    }
    double seconds_before = worker->trial_seconds;
    if (ready.count && ready.tasks[0]->planned->method->tried) run_search(worker, ready.tasks[0], attempt);
    else if (ready.count) run_attempts(worker, ready, number, attempt);
    double seconds_each = (worker->trial_seconds - seconds_before) / (double)lineup.count;
    for (size_t i = 0; i < lineup.count; i++) meter_count_one(worker->meter, seconds_each);
}

static void run_round(Worker *worker, Assignment round) {
    if (round.newly_expected) meter_expect(worker->meter, (int64_t)round.newly_expected);
    if (round.dropped_count) meter_count_skipped(worker->meter, (int64_t)round.dropped_count);
    size_t at_once = round.task_count && planned_is_duet(round.tasks[0]->planned) ? round.task_count : 1;
    for (size_t i = 0; i < round.task_count && !should_stop(worker); i += at_once)
        run_trial(worker, (Lineup){round.tasks + i, at_once}, round.number);
}

static void tear_down(Worker *worker, ClassInstance *instance) {
    if (!instance->is_open) return;
    bool had_failed = instance->failure;
    class_tear_down(instance);
    if (had_failed || !instance->failure) return;
    if (worker->recorder->config->fails_fast) worker->recorder->is_stopping = true;
    if (worker->session.loss) return;
    for (size_t i = 0; i < worker->task_count; i++) {
        Task *task = &worker->tasks[i];
        if (class_of(worker, task) == instance && task->has_begun)
            recorder_set_status(worker->recorder, &task->stored, STATUS_ERROR, instance->failure, instance->log);
    }
}

/* A case that has stopped early is whole with the trials that it has. After a failure, a resumed run may do more. */
static void close_task(const Worker *worker, Task *task, int trial_count) {
    bool is_whole = !task->has_given_up && !class_of(worker, task)->failure;
    if (is_whole && trial_count != task->stored.planned)
        recorder_apply(worker->recorder,
                       (Change){.kind = CHANGE_PLANNED, .target = &task->stored, .planned = trial_count});
    int unrun_warmups = task->attempt_count ? 0 : task_settings(task)->warmup;
    meter_count_skipped(worker->meter, task->expected_trials - trial_count + unrun_warmups);
    task->is_done = true;
}

static void prepare_again(void *worker, Task *task) { begin_task(worker, task); }

static void profile_tasks(Worker *worker, Assignment finish) {
    Task **tasks = allocate(finish.task_count * sizeof(Task *));
    ClassInstance **instances = allocate(finish.task_count * sizeof(ClassInstance *));
    memcpy(tasks, finish.tasks, finish.task_count * sizeof(Task *));
    size_t count = profiling_choose(worker->recorder, tasks, finish.task_count), ready = 0;
    for (; ready < count && begin_task(worker, tasks[ready]); ready++)
        instances[ready] = class_of(worker, tasks[ready]);
    if (count && ready == count) profiling_run(tasks, instances, count, (Preparation){worker, prepare_again});
    free(instances);
    free(tasks);
}

static void finish_tasks(Worker *worker, Assignment finish) {
    for (size_t i = 0; i < finish.task_count; i++) close_task(worker, finish.tasks[i], finish.number);
    if (!should_stop(worker)) profile_tasks(worker, finish);
    for (size_t i = 0; i < finish.task_count; i++) {
        Task *task = finish.tasks[i];
        /* A job's submitter needs to hear of every case, even of one that had all its trials before. */
        if (task->has_begun || worker->recorder->config->job)
            recorder_apply(worker->recorder, (Change){.kind = CHANGE_CASE_FINISHED, .target = &task->stored});
        worker->unfinished_tasks[class_position(task)]--;
        if (!worker->unfinished_tasks[class_position(task)]) tear_down(worker, class_of(worker, task));
    }
    session_warn_if_shared(&worker->session);
}

static bool is_settled(void *context, const Task *sides, size_t count) {
    const Worker *worker = context;
    if (count == 1)
        return recorder_is_precise(worker->recorder, &sides->stored, task_settings(sides)->trials.precision);
    int64_t *rows = arena_allocate(worker->attempt_arena, count * sizeof *rows);
    /* A side that has given up gains no more pairs, so nothing is to be had by waiting for its verdict. */
    size_t row_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!sides[i].has_given_up) rows[row_count++] = sides[i].stored.row;
    return recorder_has_verdicts(worker->recorder, rows, row_count);
}

static void carry_out(Worker *worker, Scheduler *scheduler, const Task *ends_at_failure) {
    for (;;) {
        Assignment next = should_stop(worker) ? scheduler_wind_up(scheduler) : scheduler_next(scheduler);
        if (next.kind == ASSIGN_NOTHING) return;
        if (next.kind == ASSIGN_FINISH) finish_tasks(worker, next);
        else run_round(worker, next);
        if (next.kind == ASSIGN_FINISH || !ends_at_failure || !ends_at_failure->has_given_up) continue;
        next.kind = ASSIGN_FINISH;
        finish_tasks(worker, next);
        return;
    }
}

/* A try that overloads the service may end it, and the next try must not fail for that. */
static void run_try(void *context, Task *task) {
    Worker *worker = context;
    class_forget_dead_service(class_of(worker, task));
    worker->unfinished_tasks[class_position(task)]++;
    meter_expect(worker->meter, task->expected_trials + task_settings(task)->warmup);
    Scheduler *scheduler = scheduler_new(worker->session.arena, 0, (StoppingRule){worker, is_settled});
    scheduler_add(scheduler, task, 1);
    carry_out(worker, scheduler, task);
}

static void run_search(Worker *worker, Task *task, int attempt) {
    int64_t started = clock_now();
    TrialBuilder *builder = search_run(worker->recorder, task, (TryRunner){worker, run_try}, worker->session.arena);
    class_forget_dead_service(class_of(worker, task));
    if (!builder) return;
    builder->own->trial.number = 1;
    builder->own->trial.started = started;
    take_attempt(worker, task, builder, attempt);
    task_note_trial(task, builder->own->trial.status);
}

static void run_tasks(Worker *worker) {
    const RunConfig *config = worker->recorder->config;
    Arena *arena = worker->session.arena;
    size_t class_count = config->plan->class_count;
    worker->first_units = value_map(arena);
    worker->classes = arena_allocate(arena, class_count * sizeof *worker->classes);
    worker->unfinished_tasks = arena_allocate(arena, class_count * sizeof *worker->unfinished_tasks);
    for (size_t i = 0; i < worker->task_count; i++) worker->unfinished_tasks[class_position(&worker->tasks[i])]++;

    Scheduler *scheduler = scheduler_new(arena, config->run->seed, (StoppingRule){worker, is_settled});
    for (size_t i = 0; i < worker->task_count; i += worker->tasks[i].planned->side_count)
        scheduler_add(scheduler, &worker->tasks[i], worker->tasks[i].planned->side_count);
    carry_out(worker, scheduler, NULL);

    for (size_t left = class_count; left; left--) tear_down(worker, &worker->classes[left - 1]);
    recorder_add_phase(worker->recorder, "trials", worker->trial_seconds);
}

void worker_fail_tasks(Worker *worker, const Error *error) {
    message("tare: error: device \"%s\": %s", worker->device.name, error->message);
    worker->recorder->has_lost_device = true;
    for (size_t i = 0; i < worker->task_count; i++) {
        Task *task = &worker->tasks[i];
        Status last_status = earlier_attempt(worker, task, task->stored.planned).status;
        bool had_last_trial = last_status != STATUS_NONE && last_status != STATUS_INTERRUPTED;
        if (!task->is_done && !had_last_trial)
            recorder_set_status(worker->recorder, &task->stored, STATUS_ERROR, error->message, NULL);
    }
}

void worker_run(Worker *worker) {
    DeviceSession *session = &worker->session;
    *session = (DeviceSession){.recorder = worker->recorder, .meter = worker->meter, .device = &worker->device};
    worker->attempt_arena = arena_new();
    double start = clock_seconds();
    Error error;
    bool ok = session_open(session, &error);
    recorder_add_phase(worker->recorder, "hardware", clock_seconds() - start);
    if (ok) run_tasks(worker);
    if (session->loss) ok = fail_system(&error, "%s", session->loss);
    if (!ok && !interrupt_signal()) worker_fail_tasks(worker, &error);
    session_close(session);
    arena_free(worker->attempt_arena);
}
