/* The medians of stored runs, lined up by the cases and metrics of one treatment, for stored.c and baseline.c to judge.
 */
#pragma once
#include "base/text.h"
#include "stats/paired.h"
#include "store/store.h"

/* The runs that a reference stands for, the oldest first and the one that it names last. */
typedef struct {
    const char *name, *key, *value; /* the label, if it selects by one */
    Run *runs;
    size_t count;
} Side;

/* A metric of the treatment that is to be judged. */
typedef struct {
    const char *metric, *unit;
    Design design;
    double *medians; /* for each of the control's runs and then the treatment's; NaN where it has none */
    size_t control_count, treatment_count;
    Finding found;
    double chance;
} Track;

/* A case of the treatment. */
typedef struct {
    const char *id, *device, *variant, *name;
    Status status;
    bool is_parent, is_in_control, failed_in_control, forbids_worse;
    bool awaits_control; /* the control has no numbers for it, and an earlier run may */
    Value *reported;     /* has a key for each metric with a number */
    Track *tracks;
    size_t track_count;
} Tracked;

typedef struct {
    Arena *arena;
    Run *run; /* the treatment */
    Side control, treatment;
    bool fails_on_worse, has_gating_verdict;
    Value *positions; /* in `cases`, by key */
    Tracked *cases;
    size_t case_count, reading; /* the position of the run that is being read */
    Buffer vanished, failing, skipped;
} Ledger;

/* The run alone. `reference` is what found it. */
Side side_new(Arena *arena, const char *reference, Run *run);
bool side_add_earlier_runs(Store *store, Side *side, Arena *arena, Error *error);

/* Fills in the tracks, and warns of whatever else differs. */
bool ledger_read(Store *store, Ledger *ledger, Error *error);
/* One broken run must not open the gate, so a label stands for the last run in which each case passed. */
bool ledger_fill_control(Store *store, Ledger *ledger, Error *error);
void ledger_add_comparison(Ledger *ledger, const Tracked *tracked, const Track *track, const char *kind);
/* A gate must not pass for want of a verdict. A control that failed is excused, since the change may be the cure.
   `is_failure_gated` says that a treatment which did not pass has an exit code of its own. */
void ledger_check_gate(const Ledger *ledger, bool is_failure_gated);

/* Moves the numbers to the front, in their order, and counts them. */
size_t medians_close_gaps(double *values, size_t count);
