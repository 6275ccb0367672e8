/* The command line: tables of commands and their flags, from which both the parser and the help are made. */
#pragma once
#include "base/error.h"
#include "base/value.h"
#include "script/script.h"

typedef enum {
    TAKES_NOTHING,
    TAKES_VALUE,
    TAKES_PAIR,      /* KEY=VALUE */
    TAKES_MAYBE_RUN, /* the next word, unless it is a flag or a file */
} Takes;

typedef struct {
    const char *name; /* NULL ends a list of flags */
    char letter;
    Takes takes;
    const char *value_name, *help;
} Flag;

typedef struct {
    Arena *arena;
    Value *flags; /* for each flag given, the list of its values */
    Value *words;
    const char *workspace;
    const Value *recipe; /* from a script, in place of a file */
    const char *run_id;  /* set by a command that stores or reports a run */
    Script *script;      /* opened on first use */
    Error error;
} Invocation;

typedef struct {
    const char *name, *usage, *summary, *details, *examples;
    const Flag *flags[5];
    size_t min_words, max_words;
    bool passes_rest;                   /* flags after the first word are not tare's */
    int (*run)(Invocation *invocation); /* returns the exit code */
} CommandLine;

extern const CommandLine RUN_COMMAND, TIME_COMMAND, LIST_COMMAND, INIT_COMMAND, RUNS_COMMAND, REPORT_COMMAND,
    LOGS_COMMAND, COMPARE_COMMAND, HISTORY_COMMAND, LUA_COMMAND, IMPORT_COMMAND, COMPAT_COMMAND, GC_COMMAND,
    DOCTOR_COMMAND, BISECT_COMMAND, RESEND_COMMAND, DEVICES_COMMAND, JOB_COMMAND, DESCRIBE_COMMAND;
extern const CommandLine *const COMMANDS[]; /* ends in NULL */
extern const Flag COMMON_FLAGS[];
extern const char EXIT_CODES_HELP[];

CommandRunner command_run;

bool flags_parse(const CommandLine *command, const char *const *arguments, Invocation *invocation);
const char *flag_text(const Invocation *invocation, const char *name);  /* the last given, or NULL */
const Value *flag_list(const Invocation *invocation, const char *name); /* never NULL */
Value *flag_pairs(const Invocation *invocation, const char *name);      /* a map of texts */
/* Leaves *number alone if the flag is absent. */
bool flag_count(Invocation *invocation, const char *name, double maximum, double *number);

void warn_of_pending(Store *store, Arena *arena); /* of what no live tare is seeing to */

Script *invocation_script(Invocation *invocation);
int invocation_fail(const Invocation *invocation);                  /* prints its error, and returns the exit code */
int invocation_print(Invocation *invocation, Buffer *text);         /* frees the text; returns the exit code */
int help_print(const CommandLine *command, Invocation *invocation); /* NULL for the list of commands */
