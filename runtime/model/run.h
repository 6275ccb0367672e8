/* A run holds cases, a case holds trials, and a trial holds samples. */
#pragma once
#include "model/status.h"

typedef struct {
    int64_t row; /* in the store; 0 until it is stored */
    const char *id, *name;
    const char *source; /* the recipe's path */
    const char *note;   /* the user's, or NULL */
    Status status;
    int64_t started; /* microseconds since 1970 */
    uint32_t seed;
    bool has_points;                                       /* the store's points of it are up to date */
    Value *labels, *environment, *vars, *devices, *phases; /* maps */
    Value *variants, *warnings;                            /* lists */
} Run;

/* Under --against the control is another commit, and the treatment, of this name, stands for a plain run. */
#define WORKING_TREE "working tree"

/* A run that starts now, with a random id and seed and empty containers. */
Run run_new(Arena *arena, const char *name);
bool run_id_is_valid(const char *id); /* It names a folder of the workspace. */
bool run_is_against(const Run *run);
bool run_is_finished(const Run *run);                     /* neither live nor interrupted */
const char *run_commit(const Run *run);                   /* of the recipe's folder; NULL if it has none */
const char *environment_commit(const Value *environment); /* the same, for a run that is still being imported */
bool run_is_dirty(const Run *run);
const char *run_revision(const Run *run, const char *variant); /* the commit that was checked out for it, or NULL */
void run_note(Run *run, const char *group, const char *key, const char *text); /* in a map of the environment */
void run_add_phase(Run *run, const char *phase, double seconds);
const Value *run_device_facts(const Run *run, const char *device); /* NULL if `device` is NULL or unknown */

Value *run_to_value(Arena *arena, const Run *run); /* the shape of docs/reference/results.md */
