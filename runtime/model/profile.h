/* Where one case spent its time, over the trials that ran under a profiler. None of those is a timed trial. */
#pragma once
#include "base/value.h"

/* Which of the timed trials' figures the samples of a profiler add up to. */
typedef enum {
    COVERS_UNKNOWN, /* as for a profile that the benchmark writes */
    COVERS_USER_TIME,
    COVERS_CPU_TIME,
    COVERS_METHOD_TIME, /* the CPU time within it */
} Coverage;

typedef struct {
    const char *name;
    double self, total; /* the means of a trial; the total includes what it has called */
    double *selves;     /* one for each trial */
} FunctionCost;

typedef struct {
    const char *profiler, *unit;
    Coverage covers;
    bool is_exact; /* it counts, and does not sample */
    size_t trial_count;
    double *totals;          /* one for each trial */
    FunctionCost *functions; /* the largest self cost first, without those that cost next to nothing */
    size_t function_count;
    const Value *flame; /* the larger stacks: a list of [depth, name, total], each followed by those that it calls */
    const char *folded; /* the path of all the stacks, or NULL */
} Profile;

/* How the cost of one function differs between the sides of a comparison. */
typedef struct {
    const char *name, *unit;
    double control, treatment;
    double low, high; /* of the treatment less the control; NaN where there is no test */
    double share;     /* of the change of all functions together; NaN where that cannot be told */
    bool is_sure;
} Cause;

typedef struct {
    Cause *items;
    size_t count;
    bool is_known; /* both sides have a profile */
} Causes;

#define UNKNOWN_FUNCTION "[unknown]"

Coverage coverage_from_name(const char *name);
double profile_mean_total(const Profile *profile);

/* The shapes of docs/reference/results.md. */
Value *profile_to_value(Arena *arena, const Profile *profile);
const Profile *profile_from_value(Arena *arena, const Value *encoded); /* borrows from it; NULL if it is no profile */
Value *causes_to_value(Arena *arena, Causes causes);
