/* A command with its flags and words, whether they came from the command line or from a script's table. */
#pragma once
#include "analysis/result.h"
#include "engine/config.h"

typedef enum {
    TAKES_NOTHING,
    TAKES_VALUE,
    TAKES_PAIR,      /* KEY=VALUE */
    TAKES_WORDS,     /* text to be split into words or, from a script, a list of them */
    TAKES_MAYBE_RUN, /* the next word, unless it is a flag or a file */
    TAKES_TWO,       /* words, which become a list */
    TAKES_THREE,
} Takes;

typedef struct {
    const char *name; /* NULL ends a list of flags */
    char letter;
    Takes takes;
    const char *value_name, *help;
} Flag;

typedef struct Invocation Invocation;
typedef struct Subcommand Subcommand;

/* What commands need of Lua. Each invocation has a Lua state of its own, which is the `context`. */
typedef struct {
    void *context;
    RecipeEvaluator recipe;
    PlanExtensions plan;
    EngineExtensions engine;
    void (*set_directory)(void *context, const char *directory); /* where users' modules are looked for first */
    /* Loads a reporter, given as {name, path, options, directory}, and has it follow the run if it wants to. */
    bool (*add_reporter)(void *context, const Value *reporter, Listener *listener, Error *error);
    /* Runs the reporters and tells of their failures. False if one that is not optional has failed. */
    bool (*report)(void *context, Store *store, const Result *result);
    /* Runs another command, with a Lua state of its own, and gives its exit code. */
    int (*run_another)(void *context, const Subcommand *command, Invocation *invocation);
} CommandExtensions;

struct Invocation {
    Arena *arena;
    Value *flags; /* for each flag given, the list of its values; a pair is a map with one member */
    Value *words;
    const Value *recipe; /* from a script, in place of a file */
    const char *workspace;
    const Value *known_names; /* of the plan, for the reporters to check their options by; or NULL */
    CommandExtensions lua;
    const Result *result; /* set by a command that stores or reports a run */
    Store *result_store;  /* that holds that run, where it is not the workspace's; it lasts as long as the arena */
    Error error;
};

struct Subcommand {
    const char *name, *usage, *summary, *details, *examples;
    const Flag *flags[8];
    size_t min_words, max_words;
    bool passes_rest;                   /* flags after the first word are not tare's */
    const char *const *foreign_flags;   /* of a tool that users know: by turns a flag and what to do instead; or NULL */
    int (*run)(Invocation *invocation); /* returns the exit code */
};

extern const Flag COMMON_FLAGS[];

Invocation invocation_new(Arena *arena);
/* `spelling` is such as `--trials` or `-r`. NULL, with the invocation's error set, if the command has no such flag. */
const Flag *invocation_find_flag(Invocation *invocation, const Subcommand *command, const char *spelling);
size_t flag_word_count(const Flag *flag); /* of its value, if it takes one */
/* `value` is NULL where none was given. */
bool invocation_add_flag(Invocation *invocation, const Flag *flag, const Value *value);
/* Once all flags and words are there: checks the number of words, and settles the workspace. */
bool invocation_complete(Invocation *invocation, const Subcommand *command);

bool flag_is_given(const Invocation *invocation, const char *name);
const Value *flag_last(const Invocation *invocation, const char *name); /* NULL if it is not given */
const char *flag_text(const Invocation *invocation, const char *name);  /* the last given, or NULL */
const Value *flag_list(const Invocation *invocation, const char *name); /* never NULL */
Value *flag_pairs(const Invocation *invocation, const char *name);      /* a map of texts, or of a script's tables */
Value *flag_text_pairs(const Invocation *invocation, const char *name); /* a map of texts alone */
/* Leaves *number alone if the flag is absent. */
bool flag_count(Invocation *invocation, const char *name, double maximum, double *number);
/* From --label and --since, which is a duration before now, or a date. */
bool flag_run_selection(Invocation *invocation, RunSelection *selection);
/* A value typed on the command line: YAML if it starts with one of `openers`, or else one scalar. A script's table
   stands as it is. NULL on failure. */
const Value *flag_typed_value(Invocation *invocation, const char *flag, const Value *given, const char *openers);

int invocation_fail(const Invocation *invocation);          /* prints its error, and returns the exit code */
int invocation_print(Invocation *invocation, Buffer *text); /* frees the text; returns the exit code */
