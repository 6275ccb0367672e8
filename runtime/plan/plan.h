/* The plan: which cases run, in what order, with what commands and on what hardware. It follows from the recipe,
   the request and what discovery found, and from nothing else; frozen, it is those three as JSON. */
#pragma once
#include "model/case.h"
#include "plan/request.h"
#include "plan/settings.h"
#include "recipe/recipe.h"

enum { PLAN_MAX_CASES = 100000 };

typedef struct {
    const char *name;
    size_t position;
    Settings settings;
} Class;

typedef struct Method {
    const Class *owner;
    const char *name;
    const Value *place;
    const Value *parameter_names;
    const Value *service_params; /* a list of those that its class's service uses */
    Settings settings;
    const struct Method *tried; /* of a search, which runs nothing itself: the method of its tries. Otherwise NULL */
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
    bool is_new; /* it is a control whose revision does not have the benchmark */
} PlannedCase;

typedef struct {
    const char *name, *kind;
    const Value *options;
    bool spreads; /* its devices share the cases out, where each would otherwise run them all */
} HardwareEntry;

typedef struct {
    Recipe recipe;
    Request request;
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
    /* `use` is a map, which tare.internal.instruments describes. */
    bool (*check_instrument)(void *context, const char *name, const Value *use, Arena *arena, Error *error);
} PlanExtensions;

/* The plan of another revision's recipe, for what it says of the cases and never to be run. Its build is there. */
bool plan_survey(Arena *arena, const Recipe *recipe, const Plan *own, const PlanExtensions *lua, Plan *survey,
                 Error *error);
/* Checks the whole recipe and builds the plan, all in `arena`. */
bool plan_build(Arena *arena, const Recipe *recipe, const Request *request, const PlanExtensions *lua, Plan *plan,
                Error *error);

/* Once the plan's resources are there: discovers the classes that were waiting, and builds the plan again. */
bool plan_finish(Arena *arena, const PlanExtensions *lua, Plan *plan, Error *error);

const char *plan_root(const Plan *plan, const Settings *settings); /* the recipe's folder, in that variant */
/* A case with one value of its search's parameter. */
PlannedCase planned_try(Arena *arena, const PlannedCase *search, double value);
PlannedCase planned_first_run(Arena *arena, const PlannedCase *planned);       /* its first try, or else itself */
const Value *planned_service_params(Arena *arena, const PlannedCase *planned); /* a map */
bool service_is_exclusive(const Settings *settings);
bool planned_is_duet(const PlannedCase *planned);
/* Where a case stands in its comparison, in a run on so many devices. */
Pairing plan_pairing(const Plan *plan, const PlannedCase *planned, size_t device_count);
/* Where the control is only the first of variants that have no order, a warning that says so. Otherwise NULL. */
const char *plan_control_warning(Arena *arena, const Plan *plan);

char *plan_freeze(Arena *arena, const Plan *plan);
/* Builds a frozen plan again, without discovery. The Lua side must already know the frozen recipe's folder.
   `current_recipe`, if there is one, is refused where it differs from the frozen one in more than its reporters. */
bool plan_thaw(Arena *arena, const char *frozen, const Value *current_recipe, const PlanExtensions *lua, Plan *plan,
               Error *error);
/* Refuses a request that asks for another run than the plan's. */
bool plan_check_same_request(Arena *arena, const Plan *plan, const Request *request, Error *error);
/* Whether `request` asks for the same cases of a commit, with the same vars. A NULL plan asked for all, as they are. */
bool plan_has_same_cases(Arena *arena, const char *frozen, const Request *request);

/* Refuses a metric that is sure to have no steps. `need` begins the message. */
bool settings_require_steps(const Settings *settings, const Value *place, const char *name, const char *need,
                            Error *error);
/* What a reporter's options may name: lists under `params` and `metrics`, and `has_more` if trials may add to them.
   NULL while some class is still to be discovered. */
const Value *plan_known_names(Arena *arena, const Plan *plan);

/* The commands that a run would execute, as a shell would be given them. */
void plan_describe(const Plan *plan, Buffer *out);
