/* The stages of planning. */
#pragma once
#include "plan/pattern.h"
#include "plan/plan.h"

enum { FIXED_TRIALS = 10 };

typedef struct {
    Arena *arena;
    Plan *plan;
    const PlanExtensions *lua;
    Patterns *wanted, *unwanted;
    Value *declared_vars, *used_names; /* maps, for telling a misspelt --set */
    Error *error;
} Planner;

/* Builds from `plan`'s recipe, request and discovered classes, and discovers those that it lacks. */
bool plan_complete(Arena *arena, const PlanExtensions *lua, Plan *plan, Error *error);
bool plan_select_cases(Planner *planner);
bool plan_read_variants(Planner *planner, const Value *overrides);
bool plan_settle_trials(Planner *planner, Method *method);
bool plan_pair_cases(Planner *planner); /* and puts them in their final order */
/* Checks a method's placeholders and expressions. `is_chosen` is for one that will run with these `params`. */
bool plan_check_method(Planner *planner, const Method *method, const Value *params, bool is_chosen);
/* If the method has `search`, it becomes the search, and a copy of it runs the tries. */
bool plan_settle_search(Planner *planner, Method *method);
void plan_find_service_params(Planner *planner, Method *method);
void plan_group_by_service(Planner *planner); /* so that a service starts once for each of its values */
bool plan_check_curves(Arena *arena, const Settings *settings, Error *error);
bool plan_take_shard(Planner *planner); /* last, so that a shard judges as the whole run would */
