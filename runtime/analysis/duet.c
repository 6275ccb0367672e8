#include "analysis/duet.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "stats/paired.h"

#define MOSTLY_WAITING 50.0 /* percent */
#define STRAY_WAITING \
    0.008 /* seconds in all the trials: two looks at the threads may just have come at a bad moment \
           */
#define SEVERAL_THREADS 1.5
#define UNLIKE_THREADS 0.05
#define SHORTEST_DUET 0.05 /* seconds, which is a dozen of the scheduler's turns */
/* A difference in peak memory is worth a warning from this ratio and these bytes on. */
#define UNLIKE_MEMORY_RATIO 1.2
#define UNLIKE_MEMORY_BYTES 0x1p20
/* An ordinary trial suits a duet if its CPU time is this near its wall time. */
#define SUITABLE_LOAD_MARGIN 0.2

bool duet_distorts_unit(const char *unit) {
    if (!unit) return false;
    const char *slash = strchr(unit, '/');
    if (!slash) return units_is_time(unit) || text_equal(unit, "Hz") || text_equal(unit, "fps");
    Arena *scratch = arena_new();
    bool has_time = units_is_time(arena_bytes(scratch, unit, (size_t)(slash - unit))) || units_is_time(slash + 1);
    arena_free(scratch);
    return has_time;
}

static const MetricSummary *metric_of(const Side *side, const char *name) {
    return metrics_find(&side->tree->cases->metrics, name);
}

static double larger_median(const DuetSides *sides, const char *name) {
    return fmax(metric_median(metric_of(sides->control, name)), metric_median(metric_of(sides->treatment, name)));
}

static double smaller_median(const DuetSides *sides, const char *name) {
    return fmin(metric_median(metric_of(sides->control, name)), metric_median(metric_of(sides->treatment, name)));
}

static void take_verdict_back(Estimate *estimate) {
    estimate->evidence.is_sure = estimate->evidence.is_negligible = false;
}

static bool wait_alike(const DuetSides *sides, const Design *design) {
    const MetricSummary *before = metric_of(sides->control, DUET_WAITING),
                        *after = metric_of(sides->treatment, DUET_WAITING);
    if (!before || !after) return true;
    double stray_share = STRAY_WAITING / (smaller_median(sides, DUET_TIME) * (double)after->count);
    return fabs(after->summary.mean - before->summary.mean) / 100 <= design->threshold / 2 + stray_share;
}

/* Of the time that each side would take by itself: its CPU time and its waiting together. */
static Estimate estimate_with_waiting(const DuetSides *sides, Pairs times, const Design *design, bool is_final) {
    Pairs whole = pairs_of_metric(sides->arena, sides->control, metric_of(sides->control, DUET_WAITING),
                                  sides->treatment, metric_of(sides->treatment, DUET_WAITING));
    if (whole.count != times.count) return (Estimate){0};
    for (size_t i = 0; i < whole.count; i++) {
        whole.control[i] = times.control[i] / fmax(1 - whole.control[i] / 100, 1e-6);
        whole.treatment[i] = times.treatment[i] / fmax(1 - whole.treatment[i] / 100, 1e-6);
    }
    return stats_paired(whole.control, whole.treatment, whole.count, design, is_final);
}

/* A slowdown must not pass because it is spent waiting. False if the waiting leaves no verdict to be had. */
static bool weigh_waiting(const DuetSides *sides, Estimate whole, bool is_final, Estimate *of_cpu_time) {
    Verdict with_waiting = verdict_of(whole.evidence), without = verdict_of(of_cpu_time->evidence);
    if (with_waiting == VERDICT_WORSE && (without != VERDICT_WORSE || whole.ratio > of_cpu_time->high)) {
        *of_cpu_time = whole;
        warnings_add(sides->warnings, "the treatment waits longer, so the duet's verdict is on CPU time and waiting "
                                      "together; measure its size without a duet");
        return true;
    }
    if (without == VERDICT_INCONCLUSIVE || without == with_waiting) return true;
    if (without == VERDICT_WORSE && evidence_reaches_threshold(whole.evidence) && whole.ratio > 1) return true;
    take_verdict_back(of_cpu_time);
    return with_waiting == VERDICT_INCONCLUSIVE && !is_final;
}

static void warn_of_weak_spots(const DuetSides *sides) {
    if (smaller_median(sides, DUET_TIME) < SHORTEST_DUET)
        warnings_add(sides->warnings, "a duet of under 50 ms a side has too few turns to share the noise; give each "
                                      "trial more work");
    double most = larger_median(sides, PEAK_MEMORY), least = smaller_median(sides, PEAK_MEMORY);
    if (most > UNLIKE_MEMORY_RATIO * least && most - least > UNLIKE_MEMORY_BYTES)
        warnings_add(sides->warnings, "the sides differ in their use of memory and share the caches in a duet, so the "
                                      "change may read at half its size; confirm it without a duet");
}

#define UNLIKE_WAITING "one side waits longer than the other, which a duet does not count"
#define MOSTLY_WAITS "a side mostly waits, which a duet does not count"
#define HAS_THREADS "a side has several busy threads or processes, and a duet gives it one CPU"

static bool mostly_waits(const Side *side) { return metric_median(metric_of(side, DUET_WAITING)) > MOSTLY_WAITING; }

/* CPU time shows no loss or gain of parallelism. A slowdown stands if even the treatment's further threads could not
   make up for it. */
static bool do_threads_mislead(const DuetSides *sides, const Comparison *comparison) {
    double before = metric_median(metric_of(sides->control, DUET_THREADS));
    double after = metric_median(metric_of(sides->treatment, DUET_THREADS));
    if (before > SEVERAL_THREADS) return true;
    if (!(fabs(after - before) > UNLIKE_THREADS)) return false;
    const Estimate *estimate = &comparison->estimate;
    double least_slowdown = comparison->better == BETTER_HIGHER ? 1 / estimate->high : estimate->low;
    return comparison_verdict(comparison) != VERDICT_WORSE || !(least_slowdown > after / before);
}

/* A runtime's own threads, such as Go's monitor, often wait for the one CPU. So it takes a whole further thread. */
static bool has_further_threads(const DuetSides *sides) {
    double most = larger_median(sides, DUET_THREADS);
    return most > SEVERAL_THREADS + 1 || most - smaller_median(sides, DUET_THREADS) > 0.75;
}

static const char *conclude_review(const DuetSides *sides, const char *objection, Comparison *comparison) {
    if (!objection) {
        warn_of_weak_spots(sides);
        return NULL;
    }
    take_verdict_back(&comparison->estimate);
    comparison->estimate.more_pairs = NAN;
    comparison->is_withheld = true;
    warnings_add(sides->warnings, arena_format(sides->arena, "%s; compare them without a duet", objection));
    return objection;
}

const char *duet_review(const DuetSides *sides, Pairs times, const Design *design, bool is_final,
                        Comparison *comparison) {
    if (mostly_waits(sides->control)) return conclude_review(sides, MOSTLY_WAITS, comparison);
    if (do_threads_mislead(sides, comparison)) return conclude_review(sides, HAS_THREADS, comparison);
    if (wait_alike(sides, design)) return conclude_review(sides, NULL, comparison);
    Estimate whole = estimate_with_waiting(sides, times, design, is_final);
    bool has_hope = weigh_waiting(sides, whole, is_final, &comparison->estimate);
    return conclude_review(sides, has_hope ? NULL : UNLIKE_WAITING, comparison);
}

const char *duet_review_timeboxed(const DuetSides *sides, const Design *design, Comparison *comparison) {
    if (mostly_waits(sides->control)) return conclude_review(sides, MOSTLY_WAITS, comparison);
    if (has_further_threads(sides) && do_threads_mislead(sides, comparison))
        return conclude_review(sides, HAS_THREADS, comparison);
    warnings_add(sides->warnings, "a benchmark that reads the wall clock counts the other side's turns too, so in a "
                                  "duet only its change holds, and not its times");
    bool may_hide_waiting = comparison_verdict(comparison) != VERDICT_WORSE && !wait_alike(sides, design);
    return conclude_review(sides, may_hide_waiting ? UNLIKE_WAITING : NULL, comparison);
}

/* Other load stretches the wall time, so the least disturbed trial shows whether the side keeps one CPU busy. */
static bool suits_duet(const Side *side, const char *judged) {
    const MetricSummary *wall = metric_of(side, WALL_TIME), *user = metric_of(side, USER_TIME);
    const MetricSummary *system = metric_of(side, SYSTEM_TIME);
    if (!wall || !user || !system || user->count != wall->count || system->count != wall->count) return false;
    if (metric_of(side, SERVICE_MEMORY) || metric_of(side, "gpu_memory")) return false;
    double highest_load = 0;
    for (size_t i = 0; i < wall->count; i++)
        highest_load = fmax(highest_load, (user->values[i] + system->values[i]) / wall->values[i]);
    return fabs(highest_load - 1) < SUITABLE_LOAD_MARGIN && metric_median(metric_of(side, judged)) >= SHORTEST_DUET;
}

void duet_suggest(const DuetSides *sides, const Comparison *comparison) {
    if (comparison->subject.parent_id || !metric_answers_to(DUET_TIME, comparison->metric)) return;
    if (suits_duet(sides->control, comparison->metric) && suits_duet(sides->treatment, comparison->metric))
        warnings_add(sides->warnings, "each side keeps one CPU busy, so `--duet` should be sure in fewer pairs");
}
