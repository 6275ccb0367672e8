/* The workspace: one SQLite file of results, and a folder of logs for each run. Several processes may share it.
   One Store serves one thread at a time. Whatever a write returns true for survives kill -9. */
#pragma once
#include "base/error.h"
#include "model/case.h"
#include "model/run.h"

typedef struct Store Store;

/* With `writable`, makes the workspace if need be. Without, a missing one is an empty store. NULL on failure. */
Store *store_open(const char *workspace, bool writable, Error *error);
/* A writable one, unless there is no workspace. Then it is empty, and none is made. */
Store *store_open_existing(const char *workspace, Error *error);
/* For work that reads no trials, such as making room. It makes no store, and leaves a backlog that it cannot take in.
 */
Store *store_open_for_upkeep(const char *workspace, bool writable, Error *error);
/* One in memory, with only its logs in `workspace`, which must be absolute. */
Store *store_open_private(const char *workspace, Error *error);
void store_close(Store *store);                    /* accepts NULL */
void store_close_with(Arena *arena, Store *store); /* when the arena is freed */
const char *store_workspace(const Store *store);
char *store_run_directory(const Store *store, const Run *run, Arena *arena);
/* False if the file has been removed or replaced, so that what was written to it is lost when it is closed. */
bool store_is_present(const Store *store, Error *error);

/* Writes between these two are kept together, if `ok`, or not at all. Pairs may nest. End even a failed begin. */
bool store_begin(Store *store, Error *error);
bool store_end(Store *store, bool ok, Error *error);

/* Marks the run as live until the store is closed. Fails if it is live already. */
bool store_hold_run(Store *store, const Run *run, Error *error);
bool store_run_is_live(const Store *store, const Run *run, Arena *arena);   /* whatever its stored status says */
bool store_add_run(Store *store, Run *run, const char *plan, Error *error); /* sets the row; `plan` may be NULL */
bool store_update_run(Store *store, const Run *run, Error *error);
bool store_annotate_run(Store *store, const Run *run, Error *error); /* only its labels and its note */
bool store_remove_run(Store *store, const Run *run, Error *error);
bool store_shrink(Store *store, Error *error); /* gives the room of removed runs back to the file system */
/* Sets the row. A child that its parent already has is found instead. */
bool store_add_case(Store *store, const Run *run, Case *subject, Error *error);
bool store_update_case(Store *store, const Case *subject, Error *error); /* status, message and log */
bool store_update_planned(Store *store, const Case *subject, Error *error);
bool store_set_profile(Store *store, const Case *subject, const Profile *profile, Error *error);
bool store_warn_case(Store *store, const Case *subject, const char *warning, Error *error);
/* Takes the place of an interrupted attempt with the same numbers. */
bool store_add_trial(Store *store, const Case *subject, const Trial *trial, Error *error);

/* `reference` is an id or a unique start of one, `latest` or `label=value`, and then perhaps `~N`. With a `source`,
   only runs of that recipe are looked at. A run that was killed reads as interrupted. */
bool store_find_run(Store *store, const char *reference, const char *source, Arena *arena, Run *run, Error *error);
/* For a command that changes or copies a run. It refuses one that any tare holds, and an empty reference, which may
   come from a script's unset variable and would mean the latest run. */
bool store_find_idle_run(Store *store, const char *reference, Arena *arena, Run *run, Error *error);
/* The last runs of `last`'s name to have started up to it, the oldest first, whose label `key` is `value`. NULL matches
   no label. */
bool store_runs_until(Store *store, const Run *last, const char *key, const char *value, int64_t limit, Arena *arena,
                      Run **runs, size_t *count, Error *error);
/* The last with the run's name and its value of the label that both started and was stored before it, so that it is
   never an imported copy of the run. Its row is 0 if there is none. */
bool store_previous_run(Store *store, const Run *run, const char *key, Arena *arena, Run *previous, Error *error);

typedef struct {
    const Value *labels;      /* a map of texts, all of which a run must have; or NULL */
    int64_t since;            /* the earliest start */
    bool takes_joined_shards; /* whose trials another run of the store has too */
} RunSelection;

/* The oldest first, by when they were measured: an import may be older than the runs stored before it. */
bool store_read_runs(Store *store, RunSelection selection, Arena *arena, Run **runs, size_t *count, Error *error);
bool store_has_run(Store *store, const char *id, bool *has, Error *error);
bool store_list_runs(Store *store, int64_t limit, Value *runs, Error *error); /* the newest first, with `cases` */
bool store_read_plan(Store *store, const Run *run, Arena *arena, const char **plan, Error *error);
/* Sets the row, the status and the planned trials, if the run has a case of that key, device and variant. */
bool store_find_case(Store *store, const Run *run, Case *subject, Error *error);
/* The last attempt at a trial; *attempt is 0 if there was none. */
bool store_last_attempt(Store *store, const Case *subject, int number, int *attempt, Status *status, Error *error);

typedef enum { READ_CASES, READ_TRIALS, READ_SERIES } ReadDepth; /* each includes the one before */
typedef bool CaseTreeVisitor(void *context, CaseTree *tree, Error *error);

/* Visits the run's trees in order. Each lives until its visit returns. */
bool store_each_case_tree(Store *store, const Run *run, ReadDepth depth, CaseTreeVisitor *visit, void *context,
                          Error *error);
/* The same at READ_CASES, for those alone whose rules are not the default ones. Only they can be compared or gated. */
bool store_each_ruled_case_tree(Store *store, const Run *run, CaseTreeVisitor *visit, void *context, Error *error);

typedef struct {
    int64_t row;
    size_t child_count;
    bool has_profile_or_search; /* a search's tries count too */
} TreeListing;

/* Adds the run's trees in order, to an array that starts empty. */
bool store_list_case_trees(Store *store, const Run *run, Arena *arena, TreeListing **trees, size_t *count,
                           Error *error);
/* Until the arena is freed, all reads see the store as it was at the first of them. Nothing may be written meanwhile.
 */
void store_freeze_view(Store *store, Arena *arena);
/* Reads the tree of the case at `row` into an empty tree that has an arena. */
bool store_read_case_tree(Store *store, const Run *run, int64_t row, ReadDepth depth, CaseTree *tree, Error *error);
/* Adds the trials to a tree that was read without them. */
bool store_read_trials(Store *store, const Run *run, CaseTree *tree, ReadDepth depth, Error *error);
