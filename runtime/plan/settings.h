/* What holds for a class or a method once the recipe's levels are laid over one another. */
#pragma once
#include "model/rules.h"
#include "model/sample.h"
#include "plan/placeholder.h"
#include "scan/figure.h"
#include "stats/summary.h"

typedef struct {
    const Value *command;
    bool on_host;
    double timeout;       /* seconds; 0 if it has none of its own */
    const Value *parsers; /* of its own output */
} Step;

typedef struct {
    Step *items;
    size_t count;
} Steps;

/* The first step at which a series is inside a bound. */
typedef struct {
    const Value *series; /* the metric's name, at its place in the recipe; NULL for none */
    const Value *min, *max;
    const Value *reported; /* the name of a series whose value at that step is wanted in place of the step, or NULL */
} Reach;

typedef struct {
    const char *name, *unit;
    Better better;
    /* Its source: at most one of `match`, `json`, `expression` and `reach`. With none, it shapes a metric that arrives
     * another way. */
    const Regex *match;
    Capture capture; /* of `match` */
    int step_group;  /* of `match`; 0 for none */
    const char *json, *step_key;
    const Value *expression;
    Reach reach;
    const Value *file; /* for `match` and `json`; NULL is the trial's output */
    size_t skip;
    Reduction reduction;
    const Value *reductions; /* a list of names, each of which gives a metric NAME_REDUCTION; or NULL */
    bool has_reduction, is_optional, is_text;
} Metric;

typedef struct {
    int least, most;  /* equal for a fixed number */
    double precision; /* of the median, as a fraction of it, at which a case that is not compared stops */
    double budget;    /* seconds; 0 is none */
} Trials;

typedef enum {
    OUTPUT_KEEP,
    OUTPUT_DISCARD,
    OUTPUT_AUTO, /* it is kept unless the first attempt prints much that nothing reads */
} OutputFate;

enum { NOT_FINITE_WORDS = 5 };

typedef struct Variant Variant;

typedef struct {
    const Variant *variant;
    const Value *given_trials;
    Trials trials; /* a method's, once the plan has settled them */
    int warmup, retries;
    double timeout, cooldown; /* seconds; 0 is none */
    double max_output;        /* bytes; 0 is any */
    bool in_rounds, ignores_exit_code;
    OutputFate output;
    const Value *vars, *env, *cwd, *input, *files;
    const Value *parsers; /* a list of formats, or of maps with `format` and `file` */
    const Value *matrix, *excluded, *included;
    const Value *code;           /* the class's own source, which goes to a remote device as `files` do */
    const Value *source;         /* the files that define the class's benchmarks, as against what they measure */
    const Value *sent, *fetched; /* the files that go to a remote device for each trial, and that come back */
    const Value *wrap;           /* the words before each timed command, written as a command is */
    const Value *measure;        /* a list of the names of instruments */
    bool profiles;               /* further trials run under the profiler */
    const Value *profiler;  /* the name of an instrument, or a map with `format` and `file`; NULL for the default */
    const Value *profilers; /* those that the class's suite offers, with its default first */
    const Rules *rules;
    Steps build, setup, teardown, before, after, run;
    const Value *service;
    const Value *packages; /* the versions of what a class runs on, by name; or NULL */
    const Value *search;   /* a map of one parameter to its `from` and `to`, or NULL */
    /* These three are known only as a run goes on, and until then stand in for what they will be. */
    const Value *resources; /* the paths of `data.X` and `repos.X` */
    const char *root;       /* the recipe's folder, where the command runs */
    int port;               /* the service's */
    Metric *metrics;
    size_t metric_count;
    const Regex *not_finite_words[NOT_FINITE_WORDS]; /* nan and its like; set with any metric */
} Settings;

/* As a variant's `ref`, this stands for a copy of the working tree. */
#define COPY_OF_WORKING_TREE "."

/* A recipe without variants has one, with no name. */
struct Variant {
    const char *name, *ref;
    const char *root;         /* the recipe's folder at `ref`, once that is checked out */
    const char *top;          /* of the git checkout that it runs in; known only where some variant has a `ref` */
    const Value *environment; /* the variables that keep it from running another side's code, or NULL */
    const Value *overrides;   /* its own settings, under the command line's */
    Settings settings;        /* the recipe's, with those laid over them */
};

/* What names a variant's checkout. Under --at alone, a recipe without variants has one that has no name. */
static inline const char *variant_side(const Variant *variant) { return variant->name ? variant->name : variant->ref; }

extern const Settings DEFAULT_SETTINGS;

/* Lays one checked level over `settings`. What the level does not mention stays shared with the copy's source. */
bool settings_apply(Arena *arena, Settings *settings, const Value *level, Error *error);
/* The instrument that profiles it. NULL where the benchmark writes its own profile. */
const char *settings_profiler(const Settings *settings);
const char *metric_sample_name(Arena *arena, const Metric *metric,
                               size_t reduction); /* its own, unless it has a list */
const Metric *settings_metric(const Settings *settings, const char *name);

/* The names that every command has. `trial` is 0 for a warm-up. Set-up and teardown pass no `output_directory`,
   and have no trial either. The recipe's `env` is expanded too. */
Scope settings_scope(Arena *arena, const Settings *settings, const Value *params, const char *device, int trial,
                     const char *output_directory);
const char *settings_directory(const Settings *settings, const Scope *scope, const char *base); /* where commands run */
