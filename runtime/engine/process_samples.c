#include "engine/process_samples.h"

#include <math.h>
#include <string.h>

void outcome_add(Outcome *total, const Outcome *step) {
    total->wall_time += step->wall_time;
    total->user_time += step->user_time;
    total->system_time += step->system_time;
    total->message = step->message;
    total->has_readings = step->has_readings;
    for (int i = 0; i < READING_COUNT; i++) total->readings[i] += step->readings[i];
    total->flags |= step->flags & DONE_METHOD;
    if (step->peak_memory <= total->peak_memory) return;
    total->peak_memory = step->peak_memory;
    total->flags = (total->flags & DONE_METHOD) | (step->flags & DONE_TREE_MEMORY);
}

static void add(Arena *arena, Trial *trial, const char *metric, const char *unit, double value, const char *basis) {
    if (isnan(value)) return;
    Sample sample = sample_new(metric, unit, BETTER_LOWER, ORIGIN_PROCESS, value);
    sample.basis = basis;
    trial_add_sample(arena, trial, sample);
}

static void add_peak_memory(Arena *arena, Trial *trial, const Outcome *total) {
    add(arena, trial, PEAK_MEMORY, "B", total->peak_memory, total->flags & DONE_TREE_MEMORY ? "tree" : "process");
}

void add_process_samples(Arena *arena, Trial *trial, const Outcome *total) {
    add(arena, trial, WALL_TIME, "s", total->wall_time, total->message && *total->message ? total->message : NULL);
    add(arena, trial, USER_TIME, "s", total->user_time, NULL);
    add(arena, trial, SYSTEM_TIME, "s", total->system_time, NULL);
    add_peak_memory(arena, trial, total);
}

void add_duet_samples(Arena *arena, Trial *trial, const Outcome *total) {
    if (!total->has_readings) {
        trial_fail_once(trial, STATUS_ERROR, "a duet needs the probe of this version of tare on the device");
        return;
    }
    const double *readings = total->readings;
    double busy = readings[READING_CPU_TIME], waiting = readings[READING_WAITING_TIME];
    double runnable = readings[READING_RUNNABLE_TIME];
    double waiting_share = waiting > 0 ? waiting / (busy + waiting) : 0;
    double kernel_share = total->system_time > 0 ? total->system_time / (total->user_time + total->system_time) : 0;
    double threads = runnable > 0 ? readings[READING_THREAD_TIME] / runnable : 1;
    add(arena, trial, DUET_TIME, "s", busy, total->flags & DONE_METHOD ? "method" : "tree");
    add_peak_memory(arena, trial, total);
    trial_add_sample(arena, trial, sample_new(DUET_WAITING, "%", BETTER_UNKNOWN, ORIGIN_PROCESS, 100 * waiting_share));
    trial_add_sample(arena, trial, sample_new(DUET_KERNEL, "%", BETTER_UNKNOWN, ORIGIN_PROCESS, 100 * kernel_share));
    trial_add_sample(arena, trial, sample_new(DUET_THREADS, NULL, BETTER_UNKNOWN, ORIGIN_PROCESS, threads));
}

void add_service_sample(Arena *arena, Trial *trial, double memory) {
    add(arena, trial, SERVICE_MEMORY, "B", memory, NULL);
}

void drop_method_time(Trial *trial) {
    const Sample *dropped = trial_sample(trial, METHOD_TIME);
    if (!dropped) return;
    size_t position = (size_t)(dropped - trial->samples);
    trial->sample_count--;
    memmove(trial->samples + position, dropped + 1, (trial->sample_count - position) * sizeof *dropped);
}

void warn_of_unmarked_method(const Trial *trial, const Outcome *total) {
    if (!trial_sample(trial, METHOD_TIME) || total->flags & DONE_METHOD) return;
    warnings_add(trial->warnings, "a duet's time and the counters include the interpreter's start and `setup`, since "
                                  "a wrapper has kept the method from telling where it begins");
}

void warn_of_outcome(const Trial *trial, const Outcome *outcome) {
    static const struct {
        unsigned flag;
        const char *text;
    } warnings[] = {
        {DONE_SUSPENDED, "the machine was suspended during a trial"},
        {DONE_PAUSED, "a trial was stopped or frozen for a while, and its wall time includes the pause"},
        {DONE_SURVIVORS, "a trial left a process that could not be killed"},
        {DONE_SPARSE_MEMORY,
         "a trial's processes grew faster than they could be sampled, so its peak_memory may be too low"},
        {DONE_LOG_REOPENED, "the command opened its own output again, as `> /dev/stderr` does, which can erase "
                            "earlier lines; `>&2` is safe"},
    };
    for (size_t i = 0; i < COUNT_OF(warnings); i++)
        if (outcome->flags & warnings[i].flag) warnings_add(trial->warnings, warnings[i].text);
    if (!outcome->left_running) return;
    warnings_add(
        trial->warnings,
        arena_format(trial->warnings->arena,
                     "a trial left the process \"%s\" running, which was ended; `wait` for work that should be timed, "
                     "and start a server as a `service`",
                     outcome->left_running));
}
