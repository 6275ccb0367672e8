#include "analysis/searches.h"

#include <math.h>

Searches searches_new(Arena *arena) { return (Searches){value_list(arena), value_map(arena)}; }

static const char *place_of(Arena *arena, const Case *member, const Value *params) {
    return arena_format(arena, "%s\n%s\n%s", case_key(arena, member->class_name, member->method, params),
                        member->device ? member->device : "", member->variant ? member->variant : "");
}

static void add_search(Searches searches, const CaseTree *tree) {
    Arena *arena = searches.list->arena;
    const Case *search = tree->cases;
    double best = metric_median(metrics_find(&search->metrics, SEARCH_BEST));
    Value *map = value_map(arena), *next = value_overlay(tree->arena, search->params, NULL);
    value_put_text(map, "case", search->id);
    value_put_text(map, "class", search->class_name);
    value_put_text(map, "method", search->method);
    value_put(map, "params", value_spelt(arena, next));
    value_put_text(map, "device", search->device);
    value_put_text(map, "variant", search->variant);
    value_put_text(map, "param", search->rules->searched);
    value_put_number(map, "best", best);
    value_push(searches.list, map);
    if (isnan(best)) return;
    value_put_number(next, search->rules->searched, best + 1);
    value_put(searches.by_next_try, place_of(tree->arena, search, next), map);
}

static void note_try(Searches searches, const CaseTree *tree) {
    Value *search = (Value *)value_get(searches.by_next_try, place_of(tree->arena, tree->cases, tree->cases->params));
    for (const Case *member = tree->cases; search && member < tree->cases + tree->count; member++) {
        if (member->status == STATUS_OK) continue;
        value_put_text(search, "limit_case", member->id);
        value_put_text(search, "limit", member->message ? member->message : status_name(member->status));
        return;
    }
}

void searches_take(Searches searches, const CaseTree *tree) {
    if (tree->cases->rules->searched) add_search(searches, tree);
    if (tree->cases->rules->tried) note_try(searches, tree);
}
