#include "engine/worker.h"

#include <math.h>
#include <string.h>

#include "analysis/compare.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "engine/attempt.h"

typedef struct {
    Worker *worker;
    Shared *shared;
    Station station;
    Stage *stages; /* one for each class */
    Arena *arena;  /* of the attempt in hand */
    Task **order;  /* of the round in hand */
    bool has_run;
    double trial_seconds;
} Shift;

static const Settings *settings_of(const Task *task) { return &task->planned->method->settings; }
static Stage *stage_of(const Shift *shift, const Task *task) {
    return &shift->stages[task->planned->method->owner->position];
}
static bool should_stop(const Shift *shift) { return shift->station.loss || shared_should_stop(shift->shared); }
static bool expects_failure(const Task *task) {
    return text_equal(value_get_text(settings_of(task)->rules, "expect"), "fail");
}

/* Trial 0 is a warm-up, and `warmup` says which. NULL if the run stopped during the cooldown. */
static Collector *run_attempt(Shift *shift, Task *task, int number, int warmup) {
    const Settings *settings = settings_of(task);
    Progress progress = {task->subject.id,
                         task->subject.device,
                         number ? "trial" : "warm-up",
                         number ? number : warmup,
                         number ? task->expected : settings->warmup,
                         !task->timed_count &&
                             (task->planned->is_control || !task->subject.variant || task->planned->side_count == 1),
                         0,
                         0,
                         0};
    shared_show(shift->shared, progress, task->timed_count ? task->busy_seconds / task->timed_count : 0);
    double start = clock_seconds();
    if (shift->has_run && !interrupt_sleep(settings->cooldown)) return NULL;
    shift->has_run = true;
    arena_reset(shift->arena);
    Collector *collector = attempt_run(&shift->station, stage_of(shift, task), task->planned, number, shift->arena);
    task->timed_count++;
    task->busy_seconds += clock_seconds() - start;
    shift->trial_seconds += clock_seconds() - start;
    return collector;
}

static void warm_up(Shift *shift, Task *task) {
    for (int i = 1; i <= settings_of(task)->warmup && !should_stop(shift); i++) {
        double before = task->busy_seconds;
        const Collector *collector = run_attempt(shift, task, 0, i);
        shared_count(shift->shared, 1, task->busy_seconds - before);
        const Trial *trial = collector ? &collector->groups[0]->trial : NULL;
        if (trial && trial->status != STATUS_OK && trial->status != STATUS_INTERRUPTED && !expects_failure(task))
            shared_warn_case(shift->shared, &task->subject,
                             arena_format(shift->arena, "a warm-up did not pass: %s", trial->message));
    }
}

/* A class is set up only once one of its trials is found to be missing. */
static bool begin_task(Shift *shift, Task *task) {
    Stage *stage = stage_of(shift, task);
    if (task->has_begun) return !stage->failure;
    if (!stage->owner) {
        stage->owner = task->planned->method->owner;
        stage_set_up(&shift->station, stage);
    }
    task->has_begun = true;
    if (stage->failure) {
        shared_set_status(shift->shared, &task->subject, STATUS_ERROR, stage->failure, stage->log);
        return false;
    }
    if (task->subject.status) shared_set_status(shift->shared, &task->subject, STATUS_NONE, NULL, NULL);
    warm_up(shift, task);
    return true;
}

static bool wants_retry(const Task *task, Status status, int attempt) {
    return status != STATUS_OK && status != STATUS_INTERRUPTED && attempt <= settings_of(task)->retries &&
           !expects_failure(task);
}

static void tell_of_failure(const Shift *shift, const Task *task, const Trial *trial) {
    if (trial->status == STATUS_OK || trial->status == STATUS_INTERRUPTED || expects_failure(task)) return;
    bool is_retried = wants_retry(task, trial->status, trial->attempt);
    if (!task->has_failed)
        message("%s: trial %d: %s%s", variant_label(shift->arena, task->subject.id, task->subject.variant),
                trial->number, trial->message, is_retried ? "; trying again" : "");
    if (!is_retried && shift->shared->job->fails_fast && !case_is_excused(&task->subject) &&
        value_get_flag(settings_of(task)->rules, "gate", true))
        shift->shared->is_stopping = true;
}

static void run_trial(Shift *shift, Task *task, int number) {
    int attempt;
    Status status;
    shared_last_attempt(shift->shared, &task->subject, number, &attempt, &status);
    if (status == STATUS_INTERRUPTED) attempt--;
    bool is_missing =
        !status || status == STATUS_INTERRUPTED || status == STATUS_ERROR || wants_retry(task, status, attempt);
    task->has_failed |= !is_missing && status != STATUS_OK;
    is_missing = is_missing && begin_task(shift, task);
    double before = task->busy_seconds;
    while (is_missing && !should_stop(shift)) {
        Collector *collector = run_attempt(shift, task, number, 0);
        if (!collector) break;
        Trial *trial = &collector->groups[0]->trial;
        trial->attempt = ++attempt;
        shared_store_attempt(shift->shared, collector_entries(collector, &task->subject),
                             trial->status == STATUS_INTERRUPTED ? 1 : collector->group_count);
        tell_of_failure(shift, task, trial);
        is_missing = wants_retry(task, trial->status, attempt);
        task->has_failed |= !is_missing && trial->status != STATUS_OK;
    }
    shared_count(shift->shared, 1, task->busy_seconds - before);
}

static void tear_down(Shift *shift, Stage *stage) {
    if (!stage->is_open) return;
    bool had_failed = stage->failure;
    stage_tear_down(&shift->station, stage);
    if (stage->failure && !had_failed && shift->shared->job->fails_fast) shift->shared->is_stopping = true;
    for (size_t i = 0; stage->failure && !had_failed && !shift->station.loss && i < shift->worker->task_count; i++) {
        Task *task = &shift->worker->tasks[i];
        if (stage_of(shift, task) == stage && task->has_begun)
            shared_set_status(shift->shared, &task->subject, STATUS_ERROR, stage->failure, stage->log);
    }
}

/* SplitMix64's mixing of the run's seed with the place of a draw, so that a resumed run draws the same. */
static uint64_t draw(uint64_t seed, uint64_t place) {
    uint64_t bits = seed + (place + 1) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* One trial of each side, in a random order: that is all that the verdicts assume of the machine. */
static void run_round(Shift *shift, Task *sides, size_t count, int number) {
    uint64_t seed = draw(draw(shift->shared->job->run->seed, sides->planned->group), (uint64_t)number);
    for (size_t i = 0; i < count; i++) {
        size_t other = draw(seed, i) % (i + 1);
        shift->order[i] = shift->order[other];
        shift->order[other] = &sides[i];
    }
    const Trials *trials = &settings_of(sides)->trials;
    for (size_t i = 0; i < count && !should_stop(shift); i++)
        if (trials->least < trials->most && shift->order[i]->has_failed) shared_count(shift->shared, 1, 0);
        else run_trial(shift, shift->order[i], number);
}

/* A guess on the high side, so that the budget never ends a comparison before it could be sure of anything. */
static double expected_comparisons(const Task *task) {
    enum { UNDECLARED_METRICS = 4 };
    return value_get_number(value_get(task->subject.rules, "pairing"), "treatments", 1) *
           fmax((double)settings_of(task)->metric_count, UNDECLARED_METRICS);
}

/* After round `number`: whether to stop. If not, the progress learns of the trials up to the next look. */
static bool has_enough(Shift *shift, Task *sides, size_t count, int number) {
    const Trials *trials = &settings_of(sides)->trials;
    double seconds = 0;
    bool has_ended = true; /* on every side: by a failure, or before the run was resumed */
    for (size_t i = 0; i < count; i++) {
        has_ended &= sides[i].has_failed || number >= sides[i].subject.planned;
        seconds += sides[i].busy_seconds;
    }
    if (number < trials->least) return false;
    Design design = {
        .comparisons = expected_comparisons(sides), .least = (size_t)trials->least, .most = (size_t)trials->most};
    bool may_stop = count == 1 || (size_t)number >= design_fewest_pairs(&design);
    if (has_ended || number >= trials->most || (may_stop && trials->budget && seconds >= trials->budget)) return true;
    if (number < sides->expected) return false;
    const Case **subjects = arena_allocate(shift->arena, count * sizeof *subjects);
    for (size_t i = 0; i < count; i++) subjects[i] = &sides[i].subject;
    if (seconds && shared_is_settled(shift->shared, subjects, count, trials->precision)) return true;
    int next = count > 1 ? (int)design_next_look(&design, (size_t)number) : number + number / 4 + 1;
    for (size_t i = 0; i < count; i++) sides[i].expected = next < trials->most ? next : trials->most;
    shared_expect(shift->shared, (int64_t)count * (sides->expected - number));
    return false;
}

static void finish_task(Shift *shift, Task *task, int number) {
    bool is_whole = !task->has_failed && !stage_of(shift, task)->failure; /* else a resumed run may have more to do */
    if (is_whole && number != task->subject.planned) shared_set_planned(shift->shared, &task->subject, number);
    shared_count(shift->shared, task->expected - number + (task->timed_count ? 0 : settings_of(task)->warmup), 0);
    task->is_done = true;
}

/* Round 1 of each group, then round 2. With `order: cases` a block is one group. */
static void run_block(Shift *shift, Task *first, Task *end) {
    for (int number = 1, left = 1; left; number++) {
        left = 0;
        for (Task *sides = first; sides < end && !should_stop(shift); sides += sides->planned->side_count) {
            size_t count = sides->planned->side_count;
            if (sides->is_done) continue;
            run_round(shift, sides, count, number);
            bool is_cut_short = number < settings_of(sides)->trials.most && should_stop(shift);
            if (is_cut_short || !has_enough(shift, sides, count, number)) {
                left++;
                continue;
            }
            for (Task *task = sides; task < sides + count; task++) finish_task(shift, task, number);
            for (Task *task = sides; task < sides + count; task++) {
                if (task->has_begun || shift->shared->journal) shared_finish_case(shift->shared, &task->subject);
                if (!--stage_of(shift, task)->open_cases) tear_down(shift, stage_of(shift, task));
            }
        }
    }
    station_check_claim(&shift->station);
}

static void run_tasks(Shift *shift) {
    size_t class_count = shift->shared->job->plan->class_count;
    shift->stages = arena_allocate(shift->station.arena, class_count * sizeof *shift->stages);
    shift->order = arena_allocate(shift->station.arena, shift->worker->task_count * sizeof *shift->order);
    Task *first = shift->worker->tasks, *last = first + shift->worker->task_count;
    for (Task *task = first; task < last; task++) stage_of(shift, task)->open_cases++;
    for (Task *end; first < last && !should_stop(shift); first = end) {
        end = first + first->planned->side_count;
        while (end < last && settings_of(first)->in_rounds && settings_of(end)->in_rounds)
            end += end->planned->side_count;
        run_block(shift, first, end);
    }
    for (size_t i = class_count; i--;) tear_down(shift, &shift->stages[i]);
    shared_add_phase(shift->shared, "trials", shift->trial_seconds);
}

void worker_fail_tasks(Worker *worker, const Error *error) {
    message("tare: error: device \"%s\": %s", worker->device.name, error->message);
    worker->shared->has_lost_device = true;
    for (Task *task = worker->tasks; task < worker->tasks + worker->task_count; task++) {
        int attempt;
        Status status;
        shared_last_attempt(worker->shared, &task->subject, task->subject.planned, &attempt, &status);
        if (!task->is_done && (!status || status == STATUS_INTERRUPTED))
            shared_set_status(worker->shared, &task->subject, STATUS_ERROR, error->message, NULL);
    }
}

void *worker_run(void *thing) {
    Worker *worker = thing;
    Shift shift = {.worker = worker,
                   .shared = worker->shared,
                   .station = {.shared = worker->shared, .device = &worker->device},
                   .arena = arena_new()};
    double start = clock_seconds();
    Error error;
    bool is_ready = station_open(&shift.station, &error);
    shared_add_phase(worker->shared, "hardware", clock_seconds() - start);
    if (is_ready) run_tasks(&shift);
    if (shift.station.loss) fail_system(&error, "%s", shift.station.loss);
    if ((!is_ready || shift.station.loss) && !interrupt_signal()) worker_fail_tasks(worker, &error);
    station_close(&shift.station);
    arena_free(shift.arena);
    return NULL;
}
