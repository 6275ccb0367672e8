/* The plan: which cases run, in what order, with what commands and on what hardware. It follows from the recipe,
   the request and what discovery found, and from nothing else; frozen, it is those three as JSON. */
#pragma once
#include "plan/settings.h"
#include "recipe/recipe.h"

enum { PLAN_MAX_CASES = 100000 };

typedef struct {
    const char *name;
    size_t position;
    Settings settings;
} Class;

typedef struct {
    const Class *owner;
    const char *name;
    const Value *place;
    const Value *parameter_names;
    Settings settings;
} Method;

typedef struct {
    const Method *method;
    const char *id;
    const Value *params;
    /* Cases that are compared form a group and stand together, the control first. Any other is a group by itself. */
    const char *side; /* its variant, or its value of `compare.by` */
    size_t group, side_count;
    size_t turn; /* its group's place among those of this shard */
    bool is_control;
} PlannedCase;

typedef struct {
    const char *name, *kind;
    const Value *options;
    bool spreads; /* its devices share the cases out, where each would otherwise run them all */
} HardwareEntry;

typedef struct {
    Recipe recipe;
    /* What the command line adds: the lists `patterns`, `exclude`, `where` (of PARAM=VALUE) and `hardware`, `against`,
     * `at`, and `settings`, a level of the recipe that wins over all others. */
    const Value *request;
    Value *discovered; /* for each class of a suite, what the suite added to it */
    /* Classes whose discovery waits for the data, the repositories or the build, and the placeholders that it needs. */
    Value *waiting, *discovery_needs;
    bool is_provided;
    Value *resources;             /* every level's settings share it, so provision fills it in for all */
    Settings settings;            /* the recipe's own */
    const Value *vars;            /* the recipe's own, after --set */
    const Value *shard;           /* `number`, `count`, and a `plan` that all shards of one run have alike; or NULL */
    const Value *placeholders;    /* a map whose keys are all those that the recipe uses */
    const char *changed_variable; /* of a thawed plan: an `env.X` whose value is not what it was */
    Variant *variants;
    size_t variant_count, treatment_count;
    size_t class_count; /* a class counts once for each variant */
    Method **methods;
    size_t method_count;
    PlannedCase *cases;
    size_t case_count;
    HardwareEntry *hardware;
    size_t hardware_count;
} Plan;

/* What planning needs of Lua. */
typedef struct {
    void *context;
    /* The part of a class that a suite makes of its options: above all, the methods. `place` has the recipe's
       `directory` and the class's `env`; without those, the options are only checked. */
    const Value *(*expand)(void *context, const char *suite, const Value *options, const Value *place, Arena *arena,
                           Error *error);
    bool (*check_expression)(void *context, const Value *expression, const Scope *scope, Error *error);
    bool (*check_hardware)(void *context, const HardwareEntry *entry, Error *error);
    bool (*check_parser)(void *context, const char *format, Arena *arena, Error *error);
} PlanExtensions;

/* Checks the whole recipe and builds the plan, all in `arena`. */
bool plan_build(Arena *arena, const Recipe *recipe, const Value *request, const PlanExtensions *lua, Plan *plan,
                Error *error);

/* Once the plan's resources are there: discovers the classes that were waiting, and builds the plan again. */
bool plan_finish(Arena *arena, const PlanExtensions *lua, Plan *plan, Error *error);

const char *plan_root(const Plan *plan, const Settings *settings); /* the recipe's folder, in that variant */
/* What is stored with a case, so that it can be judged without the plan. `treatment_count` is of all devices. */
const Value *plan_case_rules(Arena *arena, const PlannedCase *planned, size_t treatment_count);
const char *variant_label(Arena *arena, const char *name, const char *variant); /* `name` itself for no variant */

char *plan_freeze(Arena *arena, const Plan *plan);
/* Builds a frozen plan again, without discovery. The Lua side must already know the frozen recipe's folder. */
bool plan_thaw(Arena *arena, const char *frozen, const PlanExtensions *lua, Plan *plan, Error *error);
/* Refuses a recipe that differs from the plan's in more than its reporters, or a request that asks for another run. */
bool plan_check_unchanged(Arena *arena, const Plan *plan, const Recipe *recipe, const Value *request, Error *error);

/* The commands that a run would execute, as a shell would be given them. */
void plan_describe(const Plan *plan, Buffer *out);
