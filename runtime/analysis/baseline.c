#include "analysis/stored.h"

#include <math.h>

#include "analysis/ledger.h"
#include "stats/unpaired.h"

bool stored_set_baseline(Store *store, const char *reference, Arena *arena, Run *run, Error *error) {
    Run found;
    if (!store_find_run(store, reference, NULL, arena, &found, error)) return error_prefix(error, "--baseline: ");
    Value *baseline = value_map(arena);
    value_put_text(baseline, "run", found.id);
    value_put_text(baseline, "reference", reference);
    value_put(run->environment, "baseline", baseline);
    return true;
}

/* `earlier` is the value of the run before this one. If that is also the last of the history, the window in which it
   was judged ended just before it. */
static void judge_newest(Track *track, double newest, double earlier, bool is_earlier_in_history) {
    const Design *design = &track->design;
    if (is_earlier_in_history) earlier = track->medians[track->control_count - 1]; /* passes over runs that failed */
    track->found = stats_newest(track->medians, track->control_count, newest, design);
    size_t count = track->control_count - is_earlier_in_history;
    if (!isnan(earlier) && count && stats_newest(track->medians, count, earlier, design).verdict == VERDICT_SUSPECT) {
        track->found = stats_newest(track->medians, count, newest, design);
        if (track->found.verdict == VERDICT_SUSPECT) track->found.verdict = VERDICT_WORSE;
    }
    track->control_count = track->found.pairs;
    track->treatment_count = track->found.verdict == VERDICT_WORSE && !design->is_exact ? 2 : 1;
}

bool stored_judge_by_baseline(Store *store, Arena *arena, Run *run, Error *error) {
    const Value *noted = value_get(run->environment, "baseline");
    const char *id = value_get_text(noted, "run"), *reference = value_get_text(noted, "reference");
    bool is_stored;
    Run baseline;
    if (!id || !reference || run->status == STATUS_INTERRUPTED || run->status == STATUS_RUNNING) return true;
    if (!store_has_run(store, id, &is_stored, error)) return false;
    if (!is_stored) {
        warnings_add(run->warnings, arena_format(arena, "its baseline, run %.8s, is not in this workspace", id));
        return true;
    }
    if (!store_find_run(store, id, NULL, arena, &baseline, error)) return false;
    Ledger ledger = {.arena = arena, .run = run, .control = side_new(arena, reference, &baseline)};
    Side *own = &ledger.treatment;
    *own = (Side){.name = "this run", .key = ledger.control.key};
    own->value = own->key ? value_get_text(run->labels, own->key) : NULL;
    if (!side_add_earlier_runs(store, &ledger.control, arena, error) ||
        !store_runs_until(store, run, own->key, own->value, 2, arena, &own->runs, &own->count, error) ||
        !ledger_read(store, &ledger, error))
        return false;
    /* A run from before the baseline was held against another window. */
    bool has_earlier = own->count == 2 && own->runs->row >= baseline.row;
    for (size_t i = 0; own->count && i < ledger.case_count; i++)
        for (size_t j = 0; j < ledger.cases[i].track_count; j++) {
            Track *track = &ledger.cases[i].tracks[j];
            const double *latest = track->medians + ledger.control.count;
            track->control_count = medians_close_gaps(track->medians, ledger.control.count);
            if (track->control_count && !isnan(latest[own->count - 1]))
                judge_newest(track, latest[own->count - 1], has_earlier ? *latest : NAN,
                             own->runs->row == baseline.row);
            ledger_add_comparison(&ledger, &ledger.cases[i], track, "history");
        }
    ledger_check_gate(&ledger, true);
    return true;
}
