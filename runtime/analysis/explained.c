#include "analysis/explained.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

/* A method's time stands for its CPU time only while the process waits for less than this share of it. */
#define NEGLIGIBLE_WAITING 0.1

typedef struct {
    double user, kernel, waiting;
    double method;   /* NaN unless the trial is a method's */
    bool is_of_tree; /* the first three are of all its processes, from start to end */
} Times;

static double value_in(const Trial *trial, const char *metric) {
    const Sample *sample = trial_sample(trial, metric);
    return sample ? sample->value : NAN;
}

static Times times_of(const Trial *trial) {
    const Sample *duet = trial_sample(trial, DUET_TIME);
    if (!duet) {
        double user = value_in(trial, USER_TIME), kernel = value_in(trial, SYSTEM_TIME);
        return (Times){user, kernel, fmax(value_in(trial, WALL_TIME) - user - kernel, 0), value_in(trial, METHOD_TIME),
                       true};
    }
    double kernel = duet->value * value_in(trial, DUET_KERNEL) / 100,
           waiting_share = value_in(trial, DUET_WAITING) / 100;
    double waiting = duet->value * waiting_share / (1 - waiting_share);
    bool is_method = text_equal(duet->basis, "method");
    return (Times){duet->value - kernel, kernel, waiting, is_method ? duet->value + waiting : NAN, !is_method};
}

static double explained_in(Times times, Coverage covers) {
    if (covers == COVERS_METHOD_TIME) return times.method;
    if (!times.is_of_tree) return NAN;
    return covers == COVERS_USER_TIME ? times.user : times.user + times.kernel;
}

/* A method's waiting cannot be told from that of its set-up, but is no longer than the method. */
static double unexplained_in(Times times, Coverage covers) {
    if (covers == COVERS_METHOD_TIME) return fmin(times.waiting, times.method);
    return covers == COVERS_USER_TIME ? times.waiting + times.kernel : times.waiting;
}

static void add_value(Arena *arena, MetricSummary *metric, double value, int number) {
    if (isfinite(value)) metric_add_value(arena, metric, value, number);
}

/* The profile of a timeboxed benchmark has the same total however fast that is. Its shares are of one call's time. */
static MetricSummary time_of_one_call(Arena *arena, const Case *analysed) {
    MetricSummary seconds = {.unit = "s"};
    for (size_t i = 0; i < analysed->metrics.count && !seconds.count; i++) {
        const MetricSummary *metric = &analysed->metrics.items[i];
        if (metric->origin != ORIGIN_BENCHMARK || !metric->unit) continue;
        double factor = 1;
        if (!units_convert(&factor, arena_bytes(arena, metric->unit, strcspn(metric->unit, "/")), "s")) continue;
        for (size_t j = 0; j < metric->count; j++)
            add_value(arena, &seconds, factor * metric->values[j], metric->trial_numbers[j]);
    }
    seconds.summary = stats_summary(seconds.values, seconds.count);
    return seconds;
}

TimeSplit split_timed_trials(Arena *arena, const Case *analysed) {
    TimeSplit split = {{.unit = "s"}, {.unit = "s"}};
    if (analysed->rules->compare.is_timeboxed) {
        split.explained = time_of_one_call(arena, analysed);
        return split;
    }
    Coverage covers = analysed->profile->covers;
    for (size_t i = 0; covers != COVERS_UNKNOWN && i < analysed->trial_count; i++) {
        const Trial *trial = &analysed->trials[i];
        if (trial->status != STATUS_OK || !case_trial_counts(analysed, i)) continue;
        Times times = times_of(trial);
        add_value(arena, &split.explained, explained_in(times, covers), trial->number);
        add_value(arena, &split.unexplained, unexplained_in(times, covers), trial->number);
    }
    split.explained.summary = stats_summary(split.explained.values, split.explained.count);
    split.unexplained.summary = stats_summary(split.unexplained.values, split.unexplained.count);
    if (covers == COVERS_METHOD_TIME &&
        split.unexplained.summary.median > NEGLIGIBLE_WAITING * split.explained.summary.median)
        split.explained.count = 0;
    return split;
}
