#include <math.h>
#include <string.h>

#include "analysis/internal.h"
#include "base/text.h"
#include "base/units.h"

#define MAD_TO_DEVIATION 1.4826 /* for normal noise */
#define SLOW_FIRST_RATIO 1.25
#define SLOW_FIRST_DEVIATIONS 5
#define LARGE_SPREAD 0.2 /* the deviation's share of the mean */
#define START_COSTS 10   /* below this many, starting the process is over a tenth of the time */
enum { FEWEST_JUDGED = 3 };

static bool warn_of_first(Arena *arena, Case *subject, const Column *column, const Summary *rest) {
    bool is_rate = text_equal(column->better, "higher");
    if (!is_rate && !units_is_time(column->unit)) return false;
    double first = column->values[0], ratio = is_rate ? rest->median / first : first / rest->median;
    bool is_apart = is_rate ? first < rest->min : first > rest->max;
    if (!is_apart || ratio < SLOW_FIRST_RATIO ||
        fabs(first - rest->median) < SLOW_FIRST_DEVIATIONS * MAD_TO_DEVIATION * rest->mad)
        return false;
    warnings_add(
        subject->warnings,
        arena_format(
            arena, "%s: the first trial was much slower than the rest (%s against %s); `warmup` lets caches fill first",
            column->name, units_format(arena, first, column->unit), units_format(arena, rest->median, column->unit)));
    return true;
}

static void judge(Arena *arena, Case *subject, const Column *column) {
    if (column->count < FEWEST_JUDGED || column->summary.min <= 0) return;
    Summary rest = stats_summary(column->values + 1, column->count - 1);
    const Summary *judged = warn_of_first(arena, subject, column, &rest) ? &rest : &column->summary;
    if (judged->count >= FEWEST_JUDGED && judged->stddev > LARGE_SPREAD * judged->mean)
        warnings_add(
            subject->warnings,
            arena_format(
                arena,
                "%s: the spread is large (the deviation is %.0f%% of the mean); use more trials or a quieter machine",
                column->name, 100 * judged->stddev / judged->mean));
}

/* Of the built-in metrics only the wall time is judged, and a tiny one only where the case measures nothing else. */
void doubts_add(Arena *arena, const Run *run, Case *subject, const Columns *columns) {
    bool has_own = false;
    for (size_t i = 0; i < columns->count; i++) {
        if (metric_is_built_in(columns->items[i].name)) continue;
        has_own = true;
        if (strcmp(columns->items[i].name, "method_time") != 0 || columns->items[i].summary.median > 1e-3)
            judge(arena, subject, &columns->items[i]);
    }
    const Column *wall = columns_find(columns, "wall_time");
    if (!wall || !wall->count) return;
    double cost = subject->device ? value_get_number(value_get(run->devices, subject->device), "start_cost", 0) : 0;
    units_convert(&cost, "s", wall->unit);
    if (wall->summary.median >= START_COSTS * cost) judge(arena, subject, wall);
    else if (!has_own)
        warnings_add(
            subject->warnings,
            arena_format(arena, "wall_time is near the cost of starting a process here (%s); give each trial more work",
                         units_format(arena, cost, wall->unit)));
}
