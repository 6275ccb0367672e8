#include "analysis/stored.h"

#include <math.h>

#include "analysis/ledger.h"
#include "stats/unpaired.h"

/* A run with both labels would be held against itself. */
static void drop_shared_runs(Side *side, const Side *other) {
    size_t kept = 0;
    for (size_t i = 0; i < side->count; i++)
        if (!text_equal(value_get_text(side->runs[i].labels, other->key), other->value))
            side->runs[kept++] = side->runs[i];
    side->count = kept;
}

/* Takes every run with each label, if both sides have enough. */
static bool widen_sides(Store *store, Ledger *ledger, Error *error) {
    Side control = ledger->control, treatment = ledger->treatment;
    if (!control.key || !treatment.key) return true;
    if (!side_add_earlier_runs(store, &control, ledger->arena, error) ||
        !side_add_earlier_runs(store, &treatment, ledger->arena, error))
        return false;
    drop_shared_runs(&control, &treatment);
    drop_shared_runs(&treatment, &control);
    if (control.count < LEAST_RUNS_A_SIDE || treatment.count < LEAST_RUNS_A_SIDE) return true;
    ledger->control = control;
    ledger->treatment = treatment;
    return true;
}

static void judge_unpaired(Ledger *ledger) {
    double *chances = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ledger->case_count; i++)
        for (size_t j = 0; j < ledger->cases[i].track_count; j++) {
            Track *track = &ledger->cases[i].tracks[j];
            double *treatment = track->medians + ledger->control.count;
            track->control_count = medians_close_gaps(track->medians, ledger->control.count);
            track->treatment_count = medians_close_gaps(treatment, ledger->treatment.count);
            if (!track->control_count || !track->treatment_count) continue;
            const double *control = track->medians;
            if (track->design.is_exact) { /* it has no noise, so older runs could only outvote a real change */
                control += track->control_count - 1;
                treatment += track->treatment_count - 1;
                track->control_count = track->treatment_count = 1;
            }
            track->found = stats_unpaired(control, track->control_count, treatment, track->treatment_count,
                                          &track->design, &track->chance);
            if (!isnan(track->chance)) *ARENA_APPEND(ledger->arena, chances, count) = track->chance;
        }
    double significant = count ? stats_holm(chances, count) : -1;
    for (size_t i = 0; i < ledger->case_count; i++)
        for (size_t j = 0; j < ledger->cases[i].track_count; j++) {
            Track *track = &ledger->cases[i].tracks[j];
            if (track->chance > significant && track->found.verdict != VERDICT_SAME)
                track->found.verdict = VERDICT_INCONCLUSIVE;
            ledger_add_comparison(ledger, &ledger->cases[i], track, "unpaired");
        }
}

bool stored_compare(Store *store, const char *control, const char *treatment, bool fails_on_worse, Arena *arena,
                    Run *run, Error *error) {
    Run other;
    if (!store_find_run(store, control, NULL, arena, &other, error) ||
        !store_find_run(store, treatment, NULL, arena, run, error))
        return false;
    Ledger ledger = {.arena = arena,
                     .run = run,
                     .control = side_new(arena, control, &other),
                     .treatment = side_new(arena, treatment, run),
                     .fails_on_worse = fails_on_worse};
    run->hides_pairs = true;
    if (!widen_sides(store, &ledger, error) || !ledger_read(store, &ledger, error) ||
        !ledger_fill_control(store, &ledger, error))
        return false;
    judge_unpaired(&ledger);
    ledger_check_gate(&ledger, false);
    return true;
}
