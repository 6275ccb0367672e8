/* What follows from a run's trials: summaries, checks, warnings and statuses. None of it is stored. */
#pragma once
#include "stats/summary.h"
#include "store/store.h"

/* One metric over the trials that count, in one unit. */
typedef struct {
    const char *name, *unit, *better;
    double *values;
    int *numbers; /* the trial that each value came from */
    size_t count;
    bool has_gaps;     /* some value was left out */
    bool left_summary; /* some trial gave a summary and no value */
    Value *texts;
    const Value *given_summary; /* another tool's, where it gave no values */
    Summary summary;
} Column;

typedef struct {
    Column *items;
    size_t count;
    size_t trial_count;
    Value *positions;
} Columns;

/* Gathers the last attempt of each `ok` trial. A unit that cannot be converted is left out, with a warning. */
Columns columns_gather(Arena *arena, Case *subject);
const Column *columns_find(const Columns *columns, const char *name);
Value *summary_add_to(Value *map, const Summary *summary); /* gives the map, which had none of its fields */

/* Fills in the metrics, status, message and warnings of each case. */
void family_analyse(const Run *run, Family *family);

/* What the cases so far come to. Those with `gate: false` are left out. */
typedef struct {
    bool has_error, has_failure;
    bool needs_verdict, has_verdict, has_forbidden_verdict; /* of cases with `fail_on`; only run_tally sets these */
} Tally;

void tally_add(Tally *tally, const Family *analysed);
void tally_demand_verdict(Tally *tally, Run *run); /* a gate that had nothing to judge is an error, not a pass */
Status tally_status(const Tally *tally);
/* Over all its cases. `also` gets each family once it is analysed, so that they need not be read twice. */
bool run_tally(Store *store, const Run *run, Tally *tally, FamilyVisitor *also, void *context, Error *error);
int status_exit_code(Status status);
