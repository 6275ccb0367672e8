/* A run holds cases, a case holds trials, a trial holds samples. These structs own nothing: their contents live in
   the arena of whoever filled them. An absent text or value is NULL, and an absent number is NaN. */
#pragma once
#include "base/value.h"

typedef enum {
    STATUS_NONE, /* not yet known */
    STATUS_OK,
    STATUS_FAILED,
    STATUS_TIMEOUT,
    STATUS_ERROR, /* not the benchmark's fault */
    STATUS_SKIPPED,
    STATUS_INTERRUPTED,
    STATUS_RUNNING,
} Status;

typedef struct {
    const char *metric, *unit, *better; /* better: "lower" or "higher" */
    double value;
    const char *text;
    const Value *summary; /* figures that another tool gave in place of values */
    const char *basis;    /* how the value was found, where there are several ways */
    double min, max;      /* a check that came with the sample */
    const double *series, *steps;
    size_t series_count; /* and of steps, if there are any */
} Sample;

enum { NO_EXIT_CODE = -1 };

typedef struct {
    int number, attempt; /* from 1 */
    int64_t started;     /* microseconds since 1970; 0 if unknown */
    Status status;
    int exit_code;
    const char *signal, *message, *log;
    Value *files, *warnings; /* lists of texts */
    Sample *samples;
    size_t sample_count;
    bool is_outdated; /* a child's, from an attempt that its parent has repeated */
} Trial;

typedef struct {
    int64_t row, parent_row; /* in the store; 0 for none */
    const char *id, *class_name, *method, *parent, *device, *variant;
    const Value *params; /* a map of texts, in the recipe's order */
    const Value *rules;  /* checks, warn, expect, gate and compare, as in the recipe, and the plan's pairing */
    int planned;         /* trials; 0 for a case that is not scheduled itself */
    Status status;       /* stored only where the trials don't decide it, as after a failed set-up */
    const char *message, *log;
    Value *warnings;
    const Value *extra;
    Trial *trials; /* by number, then attempt */
    size_t trial_count;
    const Value *metrics; /* summaries, from the analysis */
} Case;

/* What one attempt gave for one case. */
typedef struct {
    Case *subject;
    Trial *trial;
} Entry;

typedef struct {
    int64_t row;
    const char *id, *name;
    const char *source; /* the recipe's path */
    Status status;
    int64_t started;
    uint32_t seed;
    bool has_points;                                       /* the store's points of it are up to date */
    bool fails_on_verdict;                                 /* not stored: a comparison came out as `fail_on` forbids */
    Value *labels, *environment, *vars, *devices, *phases; /* maps */
    Value *variants, *warnings;                            /* lists */
    Value *comparisons;                                    /* not stored: a list of those with other runs, or NULL */
    bool is_detached;                                      /* not stored: a cluster's jobs are still at it */
    bool lacks_verdict; /* not stored: `fail_on` needs one of those, and there is none */
    bool hides_pairs;   /* not stored: those are all that is to be reported */
} Run;

const char *status_name(Status status); /* NULL for STATUS_NONE */
Status status_from_name(const char *name);

/* A run that starts now, with a random id and seed and empty containers. */
Run run_new(Arena *arena, const char *name);
/* Under --against the control is another commit, and the treatment, of this name, stands for a plain run. */
#define WORKING_TREE "working tree"
bool run_is_against(const Run *run);
void run_add_phase(Run *run, const char *phase, double seconds);
Sample sample_new(const char *metric, const char *unit, const char *better, double value);
const Sample *trial_sample(const Trial *trial, const char *metric);
/* Of the figures that another tool gave: the one that stands for them, or NaN; and a copy in another unit. */
double summary_centre(const Value *summary);
const Value *summary_convert(Arena *arena, const Value *summary, const char *from, const char *to);
bool metric_is_built_in(const char *metric);
/* True for the last attempt of its number, the only one that counts. */
bool case_trial_counts(const Case *subject, size_t position);
/* A percentage as a recipe has it, such as "2%", as a share: 0.02. */
double share_of(const Value *percentage, double otherwise);
void warnings_add(Value *warnings, const char *warning); /* unless it is there already */

/* `Class.method[a=1,b=2]`. An imported case may have no class. */
char *case_id(Arena *arena, const char *class_name, const char *method, const Value *params);
/* The same with parameters sorted by name, so that reordering a matrix splits no history. */
char *case_key(Arena *arena, const Case *subject);

/* `method` and `params` are whole: with those of the parent. */
Case case_child(Arena *arena, const Case *parent, const char *method, const Value *params, const Value *extra);

/* The shapes of docs/results.md. */
Value *run_to_value(Arena *arena, const Run *run);
Value *case_to_value(Arena *arena, const Case *subject);
Value *trial_to_value(Arena *arena, const Trial *trial);
