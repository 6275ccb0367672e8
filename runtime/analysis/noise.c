#include "analysis/noise.h"

#include <math.h>
#include <string.h>

#include "base/units.h"

#define MAD_TO_DEVIATION 1.4826 /* for normal noise */
#define SLOW_FIRST_RATIO 1.25
#define SLOW_FIRST_DEVIATIONS 5
#define LARGE_SPREAD 0.2          /* the deviation, as a fraction of the mean */
#define START_COSTS 10            /* below this many, starting the process is over a tenth of the time */
#define SHORTEST_STEADY_CALL 1e-3 /* seconds; a single call that is shorter always has a large spread */
enum { FEWEST_TRIALS = 3 };

static bool is_first_slow(double first, const Summary *rest, Better better, const char *unit) {
    if (fabs(first - rest->median) < SLOW_FIRST_DEVIATIONS * MAD_TO_DEVIATION * rest->mad) return false;
    if (better == BETTER_HIGHER) return first < rest->min && rest->median / first >= SLOW_FIRST_RATIO;
    return units_is_time(unit) && first > rest->max && first / rest->median >= SLOW_FIRST_RATIO;
}

static void warn_of_metric(Arena *arena, Case *member, const MetricSummary *metric) {
    if (metric->count < FEWEST_TRIALS || metric->summary.min <= 0) return;
    Summary rest = stats_summary(metric->values + 1, metric->count - 1);
    const Summary *spread = &metric->summary;
    if (is_first_slow(metric->values[0], &rest, metric->better, metric->unit)) {
        warnings_add(member->warnings, arena_format(arena,
                                                    "%s: the first trial was much slower than the rest (%s against "
                                                    "%s); more `warmup` lets caches fill first",
                                                    metric->name, units_format(arena, metric->values[0], metric->unit),
                                                    units_format(arena, rest.median, metric->unit)));
        spread = &rest; /* The first trial has its warning, and must not cause a second one. */
    }
    if (spread->count >= FEWEST_TRIALS && spread->stddev > LARGE_SPREAD * spread->mean)
        warnings_add(member->warnings, arena_format(arena,
                                                    "%s: the spread is large (the deviation is %.0f%% of the mean); "
                                                    "use more trials or a quieter machine",
                                                    metric->name, 100 * spread->stddev / spread->mean));
}

/* Of the probe's metrics only the wall time is looked at, and that has rules of its own. */
static bool should_be_steady(const MetricSummary *metric) {
    switch (metric->origin) {
    case ORIGIN_BENCHMARK: return true;
    case ORIGIN_METHOD: return metric->summary.median > SHORTEST_STEADY_CALL;
    case ORIGIN_INSTRUMENT: return metric->better != BETTER_UNKNOWN;
    default: return false;
    }
}

static bool measures_itself(const Case *member) {
    for (size_t i = 0; i < member->metrics.count; i++) {
        Origin origin = member->metrics.items[i].origin;
        if (origin == ORIGIN_BENCHMARK || origin == ORIGIN_METHOD) return true;
    }
    return false;
}

static void warn_of_wall_time(Arena *arena, const Run *run, Case *member) {
    const MetricSummary *wall_time = metrics_find(&member->metrics, WALL_TIME);
    if (!wall_time || !wall_time->count) return;
    double start_cost = value_get_number(run_device_facts(run, member->device), "start_cost", 0);
    units_convert(&start_cost, "s", wall_time->unit);
    if (wall_time->summary.median >= START_COSTS * start_cost) warn_of_metric(arena, member, wall_time);
    else if (!measures_itself(member))
        warnings_add(
            member->warnings,
            arena_format(arena, "wall_time is near the cost of starting a process here (%s); give each trial more work",
                         units_format(arena, start_cost, wall_time->unit)));
}

void warn_of_noise(Arena *arena, const Run *run, Case *member) {
    for (size_t i = 0; i < member->metrics.count; i++)
        if (should_be_steady(&member->metrics.items[i])) warn_of_metric(arena, member, &member->metrics.items[i]);
    warn_of_wall_time(arena, run, member);
}

void warn_of_slow_first_step(Arena *arena, Trial *trial, const Sample *sample, Reduction reduction) {
    enum { FEWEST_STEPS = 5, MOST_STEPS_LOOKED_AT = 200 };
    bool takes_first =
        reduction.kind == REDUCE_MEAN || reduction.kind == REDUCE_SUM || reduction.kind == REDUCE_GEOMEAN;
    if (!takes_first || sample->series_count < FEWEST_STEPS || sample->is_not_finite) return;
    /* An accuracy starts low too, so a higher figure must be a rate. */
    if (sample->better == BETTER_HIGHER && !(sample->unit && strchr(sample->unit, '/'))) return;
    size_t count = sample->series_count < MOST_STEPS_LOOKED_AT ? sample->series_count : MOST_STEPS_LOOKED_AT;
    Summary rest = stats_summary(sample->series + 1, count - 1);
    if (rest.min <= 0 || !is_first_slow(sample->series[0], &rest, sample->better, sample->unit)) return;
    warnings_add(trial->warnings,
                 arena_format(arena,
                              "%s: the first step was much slower than the rest; a metric's `skip` leaves it out",
                              sample->metric));
}
