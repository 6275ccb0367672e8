/* How a command ends: with the reporters of -r, or else the recipe's, or else the table, and with an exit code. */
#pragma once
#include "commands/invocation.h"

extern const Flag REPORTER_FLAGS[];

/* One -O NAME.KEY=VALUE. */
typedef struct {
    const char *reporter, *key;
    const Value *value;
} ReporterOption;

bool read_reporter_option(Invocation *invocation, const char *target, const Value *given, ReporterOption *option);
/* Loads the reporters, so that a mistake shows before anything runs. `recipe` and `listener` may be NULL. */
bool load_reporters(Invocation *invocation, const Recipe *recipe, Listener *listener);

/* Runs the reporters, and notes in the result if one of them has failed. */
void report_result(Invocation *invocation, Store *store, Result *result);
/* Keeps the result for a script, says in a line what went wrong with it, and gives its exit code. */
int conclude(Invocation *invocation, const Result *result);
/* All that `report` and `compare` do: finds the run that `reference` names, builds its result, and reports it. */
int report_stored_run(Invocation *invocation, const char *reference, const ResultOptions *options);
int report_run(Invocation *invocation, Store *store, const Run *run, const ResultOptions *options);
