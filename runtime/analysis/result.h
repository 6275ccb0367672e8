/* What a stored run comes to: its status, its comparisons, its gate and its exit code. Every command, Lua and the
   engine's early stopping get those here. Cases are read a tree at a time, so memory follows the largest of them. */
#pragma once
#include "analysis/gate.h"
#include "analysis/unpaired.h"

/* Why the result is built. That decides what it holds, and what its exit code speaks of. */
typedef enum {
    RESULT_OF_RUN,     /* the run has just ended; its status so far says only how the engine fared */
    RESULT_OF_IMPORT,  /* the same for an import */
    RESULT_OF_REPORT,  /* it is only shown, so nothing that became of it is a failure now */
    RESULT_OF_COMPARE, /* comparisons with other stored runs take the place of its own */
} ResultPurpose;

typedef struct {
    ResultPurpose purpose;
    UnpairedRequest unpaired; /* for RESULT_OF_COMPARE */
    bool ignores_baseline;
    const int64_t *rows; /* if it is not NULL, only these cases are looked at */
    size_t row_count;
    CaseTreeVisitor *visit; /* if it is not NULL, it gets each tree once that is analysed, in no set order */
    void (*end_visits)(void *context, bool is_whole); /* comes before other runs are read, which may take long */
    void *context;
} ResultOptions;

/* What went wrong around the run. The command that meets such a thing notes it before it asks for the exit code. */
typedef struct {
    int signal;               /* that interrupted tare, or 0 */
    bool has_system_failure;  /* of the store, the hardware or a reporter */
    bool has_unreadable_file; /* of an import */
    bool is_detached;         /* a cluster's jobs are still at work, as the user asked */
} Incidents;

typedef struct {
    ResultPurpose purpose;
    Run run; /* a copy, with its final status and the comparisons' warnings */
    Findings findings;
    Gate gate;
    Incidents incidents;
} Result;

/* The result lives in `arena`, and borrows from `run`. */
bool result_build(Store *store, const Run *run, const ResultOptions *options, Arena *arena, Result *result,
                  Error *error);
int result_exit_code(const Result *result);
/* Two of the reasons for an exit code, for the line that explains it. */
bool result_has_failed_cases(const Result *result);
bool result_fails_gate(const Result *result);

/* Visits the result's cases in the run's order, analysed, and with what the comparisons had to say of them. */
bool result_each_case_tree(Store *store, const Result *result, ReadDepth depth, CaseTreeVisitor *visit, void *context,
                           Error *error);
/* Reads one of those into an empty tree that has an arena. */
bool result_read_case_tree(Store *store, const Result *result, int64_t row, ReadDepth depth, CaseTree *tree,
                           Error *error);
