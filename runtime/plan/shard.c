#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "plan/internal.h"

bool plan_take_shard(Planner *planner) {
    Plan *plan = planner->plan;
    const char *given = value_get_text(plan->request, "shard");
    if (!given) return true;
    char *rest;
    long number = strtol(given, &rest, 10), count = *rest == '/' ? strtol(rest + 1, &rest, 10) : 0;
    if (*rest || number < 1 || number > count || count > PLAN_MAX_CASES)
        return fail_input(planner->error, "--shard must be such as 2/4, counted from 1, but is \"%s\"", given);
    const char *vars = plan->vars ? json_text(planner->arena, plan->vars) : "";
    uint64_t hash = text_hash(vars, strlen(vars));
    size_t kept = 0;
    for (const PlannedCase *planned = plan->cases; planned < plan->cases + plan->case_count; planned++) {
        const Trials *trials = &planned->method->settings.trials;
        const char *label =
            arena_format(planner->arena, "%s %d %d", variant_label(planner->arena, planned->id, planned->side),
                         trials->least, trials->most);
        hash = text_hash_more(hash, label, strlen(label) + 1);
        if (planned->group % (size_t)count != (size_t)number - 1) continue;
        plan->cases[kept] = *planned;
        plan->cases[kept++].turn /= (size_t)count;
    }
    plan->case_count = kept;
    Value *shard = value_map(planner->arena);
    value_put_number(shard, "number", (double)number);
    value_put_number(shard, "count", (double)count);
    value_put_text(shard, "plan", arena_format(planner->arena, "p%016llx", (unsigned long long)hash));
    plan->shard = shard;
    return true;
}
