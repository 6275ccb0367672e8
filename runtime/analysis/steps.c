#include "analysis/steps.h"

#include <math.h>

#include "analysis/commit_order.h"
#include "analysis/differences.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "stats/changepoints.h"
#include "stats/verdict.h"

static const double SMALLEST_STEP = 0.02;
static const double LONGEST_CLOCK_TICK = 0.01; /* seconds */
enum { MOST_COMMITS = 20 };

Value *history_run_to_value(Arena *arena, const Run *run) {
    const Value *git = value_get(run->environment, "git");
    Value *described = value_map(arena);
    value_put_text(described, "id", run->id);
    value_put_text(described, "started", run->started ? clock_format(arena, run->started) : NULL);
    value_put_text(described, "commit", run_commit(run));
    value_put(described, "dirty", value_flag(arena, run_is_dirty(run)));
    value_put_text(described, "subject", value_get_text(git, "subject"));
    value_put_text(described, "web", value_get_text(git, "web"));
    value_put_text(described, "name", run->name);
    value_put_text(described, "note", run->note);
    value_put(described, "labels", run->labels);
    return described;
}

/* The kernel splits CPU time between these two by its clock's ticks, so a short trial has it all in one or the other.
 */
static bool is_within_clock_tick(const HistoryLine *line, ChangePoint point) {
    double seconds = fabs(point.after - point.before);
    bool is_ticked = text_equal(line->metric, "user_time") || text_equal(line->metric, "system_time");
    return is_ticked && units_convert(&seconds, line->unit, "s") && seconds <= 1.05 * LONGEST_CLOCK_TICK;
}

/* A step that has been found is sure, so only its direction is left to judge. NULL for a metric without one. */
static const char *verdict_of_step(const HistoryLine *line, double size) {
    if (line->better == BETTER_UNKNOWN) return NULL;
    Design design = {.is_higher_better = line->better == BETTER_HIGHER};
    Evidence evidence = evidence_of_shift(size, SMALLEST_STEP, &design);
    evidence.is_sure = true;
    return verdict_name(verdict_of(evidence));
}

static const Value *causes_between(const StepFinder *finder, const Run *from, const Run *to, const char *device,
                                   Arena *scratch) {
    Arena *arena = finder->causes->arena;
    const char *key = arena_format(scratch, "%s %s %s", from->id, to->id, device ? device : "");
    if (value_get(finder->causes, key)) return value_get(finder->causes, key);
    Value *causes = value_map(arena);
    value_put(causes, "from", history_run_to_value(arena, from));
    value_put(causes, "to", history_run_to_value(arena, to));
    value_put(causes, "also", runs_differences(arena, from, to, device));
    value_put(causes, "commits", commits_between(arena, from, to, MOST_COMMITS));
    value_put(finder->causes, key, causes);
    return causes;
}

const Value *steps_of_line(const StepFinder *finder, const HistoryLine *line, Arena *scratch) {
    Arena *arena = finder->causes->arena;
    Value *changes = value_list(arena);
    size_t count;
    const ChangePoint *points = stats_changepoints(scratch, line->values, finder->run_count, &count);
    for (size_t i = 0; i < count; i++) {
        ChangePoint point = points[i];
        double size = (point.after - point.before) / fabs(point.before);
        if (fabs(size) < SMALLEST_STEP || is_within_clock_tick(line, point)) continue;
        size_t previous = point.index - 1;
        while (isnan(line->values[previous])) previous--;
        const Value *causes =
            causes_between(finder, &finder->runs[previous], &finder->runs[point.index], line->device, scratch);
        Value *change = value_map(arena);
        value_put_number(change, "before", point.before);
        value_put_number(change, "after", point.after);
        value_put_number(change, "size", isfinite(size) ? size : NAN);
        value_put_text(change, "verdict", verdict_of_step(line, size));
        value_push(changes, value_overlay(arena, change, causes));
    }
    return changes;
}
