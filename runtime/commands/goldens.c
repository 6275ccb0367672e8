#include "commands/goldens.h"

#include <string.h>

#include "analysis/golden.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "commands/import.h"

/* One check of one planned case. */
typedef struct {
    const PlannedCase *planned;
    const Check *check;
} GoldenUse;

typedef struct {
    GoldenUse *items;
    size_t count;
} GoldenUses;

static GoldenUse *list_uses(Arena *arena, const Plan *plan, size_t *count) {
    GoldenUse *uses = NULL;
    for (const PlannedCase *planned = plan->cases; planned < plan->cases + plan->case_count; planned++) {
        const Checks all[] = {planned->method->settings.rules->checks, planned->method->settings.rules->warnings};
        for (size_t i = 0; i < COUNT_OF(all); i++)
            for (const Check *check = all[i].items; check < all[i].items + all[i].count; check++)
                if (check->against) *ARENA_APPEND(arena, uses, *count) = (GoldenUse){planned, check};
    }
    return uses;
}

/* A label's value may hold a dot or a slash too, and a run's id holds neither. */
static bool names_file(const char *reference) { return strpbrk(reference, "./") && !strchr(reference, '='); }

static const Value *read_golden(Invocation *invocation, const Plan *plan, const char *reference, Names metrics) {
    Arena *arena = invocation->arena;
    Error *error = &invocation->error;
    bool is_file = names_file(reference);
    Store *store =
        is_file ? store_open_private(invocation->workspace, error) : store_open(invocation->workspace, false, error);
    if (store && is_file)
        reference =
            import_into_memory(invocation, store, path_join(arena, plan->recipe.directory, reference), "golden");
    Run run;
    bool is_found = store && reference && store_find_run(store, reference, NULL, arena, &run, error);
    const Value *golden = is_found ? golden_read(store, &run, metrics, arena, error) : NULL;
    store_close(store);
    return golden;
}

static bool check_use(Arena *arena, const Value *golden, GoldenUse use, Error *error) {
    const Method *method = use.planned->method;
    const Value *against = use.check->against;
    Case wanted = {.class_name = method->owner->name,
                   .method = method->name,
                   .params = value_to_texts(arena, use.planned->params),
                   .variant = method->settings.variant->name};
    const Value *cases = golden_find(golden, &wanted, arena);
    if (!cases)
        return fail_at(error, against, "%s has no case %s that passed", against->text,
                       variant_label(arena, use.planned->id, wanted.variant));
    for (size_t i = 0; i < cases->length; i++) {
        const Value *figures = value_get(value_at(cases, i), use.check->metric);
        if (!figures) continue;
        return !value_get(figures, "steps") || use.check->statistic ||
               settings_require_steps(&method->settings, against, use.check->metric, "the golden run has a curve",
                                      error);
    }
    return fail_at(error, against, "%s has no %s of %s", against->text, use.check->metric, use.planned->id);
}

static const Value *refuse(Error *error, const Value *against) {
    error_place(error, against);
    if (!*error->hint)
        error_hint(error, "`tare run --no-golden %s%s` records one",
                   names_file(against->text) ? "-r json=" : "--label ",
                   names_file(against->text) || strchr(against->text, '=') ? against->text : "golden=1");
    return NULL;
}

/* Of one reference's uses, among all. */
static const Value *read_fit_golden(Invocation *invocation, const Plan *plan, GoldenUses uses, const Value *against,
                                    const char *reference) {
    Names metrics = names_new(invocation->arena);
    for (size_t i = 0; i < uses.count; i++)
        if (text_equal(uses.items[i].check->against->text, against->text))
            names_add(metrics, uses.items[i].check->metric);
    const Value *golden = read_golden(invocation, plan, reference, metrics);
    if (!golden) error_prefix(&invocation->error, "the golden run: ");
    for (size_t i = 0; golden && i < uses.count; i++)
        if (text_equal(uses.items[i].check->against->text, against->text) &&
            !check_use(invocation->arena, golden, uses.items[i], &invocation->error))
            return NULL;
    return golden;
}

/* Where every run of a branch gets the label, one that failed must not stop the next from being checked. */
static const Value *find_golden(Invocation *invocation, const Plan *plan, GoldenUses uses, const Value *against) {
    enum { MOST_PASSED_OVER = 30 };
    const Value *golden = read_fit_golden(invocation, plan, uses, against, against->text);
    Error of_newest = invocation->error;
    bool is_label = strchr(against->text, '=') && !strchr(against->text, '~');
    for (int back = 1; !golden && is_label && back <= MOST_PASSED_OVER; back++) {
        const char *earlier = arena_format(invocation->arena, "%s~%d", against->text, back);
        golden = read_fit_golden(invocation, plan, uses, against, earlier);
        if (golden) message("tare: the golden run is %s, since %s", earlier, of_newest.message);
    }
    invocation->error = golden ? (Error){0} : of_newest;
    return golden;
}

const Value *goldens_load(Invocation *invocation, const Plan *plan) {
    Value *goldens = value_map(invocation->arena);
    GoldenUses uses = {0};
    uses.items = list_uses(invocation->arena, plan, &uses.count);
    for (size_t i = 0; i < uses.count; i++) {
        const Value *against = uses.items[i].check->against;
        if (value_get(goldens, against->text)) continue;
        const Value *golden = find_golden(invocation, plan, uses, against);
        if (!golden) return refuse(&invocation->error, against);
        value_put(goldens, against->text, golden);
    }
    return goldens;
}
