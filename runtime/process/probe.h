/* The client of the probe, which starts and measures commands here or at the far end of a transport. */
#pragma once
#include "base/error.h"
#include "base/value.h"
#include "probe/protocol.h"

typedef struct Probe Probe;

/* Paths are the probe's. Lists end in NULL; any list or path but `arguments` may be NULL. */
typedef struct {
    const char *const *arguments;
    const char *const *environment; /* NAME=VALUE, over the probe's own */
    const char *const *folders;     /* made first, in order */
    const char *directory;
    const char *input, *output, *errors; /* NULL is /dev/null; logs are appended to */
    double timeout;                      /* seconds; 0 is none */
    double max_output;                   /* bytes that a log may reach; 0 is any */
    unsigned flags;                      /* RUN_* */
} Command;

typedef struct {
    Ending ending;
    int exit_code, signal;                    /* `signal` is 0 unless one ended the command */
    unsigned flags;                           /* DONE_* */
    double wall_time, user_time, system_time; /* seconds */
    double peak_memory;                       /* bytes */
    const char *message;                      /* for ENDED_NOT_STARTED and ENDED_BY_ERROR */
    const char *left_running; /* the name of a process that outlived the command and was ended, or NULL */
    bool has_readings;
    double readings[READING_COUNT]; /* times are in seconds, and one that could not be taken is NaN */
} Outcome;

/* A path that runs this machine's built-in probe, good until tare exits. NULL on failure. */
const char *probe_program(Error *error);
/* Runs `arguments`, which must lead to a probe, and waits for its hello. NULL on failure. */
Probe *probe_open(const char *const *arguments, Error *error);
/* Runs a command to its end; an interrupt cancels it. A probe that is lost gives ENDED_BY_ERROR. */
Outcome probe_run(Probe *probe, const Command *command, Arena *arena);
/* The same in two halves, with three things to do between them. */
void probe_start(Probe *probe, const Command *command);
bool probe_has_ended(Probe *probe, double seconds); /* waits that long at most */
double probe_ask_memory(Probe *probe);              /* of a service: its peak bytes since it was last asked, or NaN */
void probe_cancel(Probe *probe);
Outcome probe_finish(Probe *probe, Arena *arena);
bool probe_is_usable(const Probe *probe);
/* Ends all that still runs under the probe, and waits for that. Accepts NULL. */
void probe_close(Probe *probe);

const char **environment_words(Arena *arena, const Value *variables); /* a map, as a command takes it */
Value *outcome_counters(Arena *arena, const Outcome *outcome); /* the counts that it has, by their metrics' names */
bool outcome_is_success(const Outcome *outcome);
/* Why a command did not succeed, such as "exited with code 7". */
const char *outcome_describe(const Outcome *outcome, const Command *command, Arena *arena);
const char *signal_name(int number, Arena *arena); /* "SIGSEGV"; NULL for 0 */
