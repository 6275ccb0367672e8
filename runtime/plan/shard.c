#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "plan/internal.h"

/* A sum, since the order of vars means nothing. */
static uint64_t hash_settings(const Planner *planner) {
    uint64_t sum = 0;
    for (size_t i = 0; i < planner->plan->method_count; i++) {
        const Settings *settings = &planner->plan->methods[i]->settings;
        const char *text = arena_format(planner->arena, "%zu %d %d", i, settings->trials.least, settings->trials.most);
        uint64_t own = text_hash(text, strlen(text));
        sum += own;
        if (settings->wrap) {
            text = value_to_text(planner->arena, settings->wrap);
            sum += text_hash_more(own, text, strlen(text));
        }
        for (size_t j = 0; j < value_count(settings->vars); j++) {
            text = arena_format(planner->arena, "%s=%s", value_key_at(settings->vars, j)->text,
                                value_to_text(planner->arena, value_at(settings->vars, j)));
            sum += text_hash_more(own, text, strlen(text));
        }
    }
    return sum;
}

bool plan_take_shard(Planner *planner) {
    Plan *plan = planner->plan;
    const char *given = plan->request.shard;
    if (!given) return true;
    char *rest;
    long number = strtol(given, &rest, 10), count = *rest == '/' ? strtol(rest + 1, &rest, 10) : 0;
    if (*rest || number < 1 || number > count || count > PLAN_MAX_CASES)
        return fail_input(planner->error, "--shard must be such as 2/4, counted from 1, but is \"%s\"", given);
    uint64_t hash = hash_settings(planner);
    size_t kept = 0;
    for (const PlannedCase *planned = plan->cases; planned < plan->cases + plan->case_count; planned++) {
        const char *label = variant_label(planner->arena, planned->id, planned->side);
        const Value *search = planned->method->settings.search;
        if (value_count(search))
            label = arena_format(planner->arena, "%s %s", label, json_text(planner->arena, search));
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
