#include "commands/control_recipe.h"

#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

enum { MOST_SOURCE_BYTES = 16 << 20 };

static Names planned_classes(Arena *arena, const Plan *plan) {
    Names names = names_new(arena);
    for (size_t i = 0; i < plan->case_count; i++) names_add(names, plan->cases[i].method->owner->name);
    return names;
}

/* Discovery may take long, so classes that do not run here are left out. So is all that would narrow the cases. */
static const Value *trimmed(Arena *arena, const Value *tree, const Plan *plan) {
    Names wanted = planned_classes(arena, plan);
    const Value *classes = value_get(tree, "benchmarks");
    Value *kept = value_map(arena);
    for (size_t i = 0; i < value_count(classes); i++)
        if (names_find(wanted, value_key_at(classes, i)->text) != NOT_FOUND)
            value_set(kept, value_key_at(classes, i), value_at(classes, i));
    Value *copy = value_without(arena, value_without(arena, tree, "select"), "hardware");
    value_put(copy, "benchmarks", kept);
    return copy;
}

static void warn_of_removed_classes(Arena *arena, const Value *tree, const Plan *plan, Run *run) {
    const Value *theirs = value_get(tree, "benchmarks"), *own = value_get(plan->recipe.tree, "benchmarks");
    for (size_t i = 0; i < value_count(theirs); i++)
        if (!value_get(own, value_key_at(theirs, i)->text))
            warnings_add(run->warnings,
                         arena_format(arena, "the change removes the benchmark %s", value_key_at(theirs, i)->text));
}

static void warn_if_altered(Arena *arena, const Value *theirs, const Value *own, const char *what, Run *run) {
    const char *before = theirs ? json_text(arena, theirs) : "", *after = own ? json_text(arena, own) : "";
    if (text_equal(before, after)) return;
    warnings_add(run->warnings, arena_format(arena,
                                             "the change alters %s in the recipe; both sides follow the new one, "
                                             "so what that does is not measured",
                                             what));
}

/* `level` names the place for a message, and ends in a dot unless it is the top. */
static void warn_of_altered_settings(Arena *arena, const Value *theirs, const Value *own, const char *level, Run *run) {
    static const char *const keys[] = {"build", "env", "vars", "wrap", "setup", "metrics", "matrix", "select", "with"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        warn_if_altered(arena, value_get(theirs, keys[i]), value_get(own, keys[i]),
                        arena_format(arena, "`%s%s`", level, keys[i]), run);
}

static void warn_of_altered_recipe(Arena *arena, const Value *theirs, const Value *own, Run *run) {
    warn_of_altered_settings(arena, theirs, own, "", run);
    const Value *classes = value_get(theirs, "benchmarks");
    for (size_t i = 0; i < value_count(classes); i++) {
        const char *name = value_key_at(classes, i)->text;
        const Value *own_class = value_get(value_get(own, "benchmarks"), name);
        if (!own_class) continue;
        warn_of_altered_settings(arena, value_at(classes, i), own_class, arena_format(arena, "%s.", name), run);
        const Value *methods = value_get(value_at(classes, i), "methods");
        for (size_t j = 0; j < value_count(methods); j++) {
            const char *method = value_key_at(methods, j)->text;
            const Value *own_method = value_get(value_get(own_class, "methods"), method);
            if (own_method)
                warn_if_altered(arena, value_at(methods, j), own_method, arena_format(arena, "`%s.%s`", name, method),
                                run);
        }
    }
}

static bool survey_control(Invocation *invocation, const Plan *plan, Run *run, Plan *survey) {
    Arena *arena = invocation->arena;
    if (!plan->recipe.path) return false;
    const char *path = path_join(arena, plan->variants->root, path_name(plan->recipe.path));
    /* A recipe that is newer than the control still tells, through its suites, which benchmarks the control has. */
    Recipe recipe = plan->recipe;
    recipe.directory = plan->variants->root;
    Error unused;
    if (file_size(path) >= 0 && !recipe_load(arena, path, invocation->lua.recipe, &recipe, &unused)) return false;
    warn_of_removed_classes(arena, recipe.tree, plan, run);
    warn_of_altered_recipe(arena, recipe.tree, plan->recipe.tree, run);
    recipe.tree = trimmed(arena, recipe.tree, plan);
    if (!value_count(value_get(recipe.tree, "benchmarks"))) return true;
    return plan_survey(arena, &recipe, plan, &invocation->lua.plan, survey, &unused);
}

static const char *key_of(Arena *arena, const PlannedCase *planned) {
    return case_key(arena, planned->method->owner->name, planned->method->name, planned->params);
}

static const char *method_id(Arena *arena, const Method *method) {
    return case_id(arena, method->owner->name, method->name, NULL);
}

static void warn_of_removed_methods(Arena *arena, const Plan *survey, const Plan *plan, Run *run) {
    Names own = names_new(arena);
    for (size_t i = 0; i < plan->method_count; i++) names_add(own, method_id(arena, plan->methods[i]));
    for (size_t i = 0; i < survey->method_count; i++) {
        const char *id = method_id(arena, survey->methods[i]);
        if (names_find(own, id) == NOT_FOUND)
            warnings_add(run->warnings, arena_format(arena, "the change removes the benchmark %s", id));
    }
}

static void warn_of_other_threshold(Arena *arena, const char *what, double theirs, double own, Run *run) {
    if (theirs == own) return;
    warnings_add(run->warnings,
                 arena_format(arena, "the change moves %s from %g%% to %g%%, and is judged by the latter", what,
                              100 * theirs, 100 * own));
}

static void warn_of_other_metric_thresholds(Arena *arena, const Rules *listed, const Rules *theirs, const Rules *own,
                                            Run *run) {
    for (size_t i = 0; i < listed->compare.threshold_count; i++) {
        const char *metric = listed->compare.thresholds[i].metric;
        warn_of_other_threshold(arena, arena_format(arena, "the threshold of %s", metric),
                                rules_threshold(theirs, metric), rules_threshold(own, metric), run);
    }
}

/* A change could otherwise loosen the gate that is to judge it, and nobody would be told. */
static void warn_of_other_rules(Arena *arena, const Rules *theirs, const PlannedCase *planned, Run *run) {
    const Rules *own = planned->method->settings.rules;
    warn_of_other_threshold(arena, "the threshold", theirs->compare.threshold, own->compare.threshold, run);
    warn_of_other_metric_thresholds(arena, own, theirs, own, run);
    warn_of_other_metric_thresholds(arena, theirs, theirs, own, run);
    if (theirs->gates && (!own->gates || (theirs->compare.fail_on.worse && !own->compare.fail_on.worse)))
        warnings_add(run->warnings,
                     arena_format(arena, "the change takes %s out of the gate", method_id(arena, planned->method)));
    const char *before = value_to_text(arena, value_get(value_get(theirs->written, "compare"), "metrics"));
    const char *after = value_to_text(arena, value_get(value_get(own->written, "compare"), "metrics"));
    if (!text_equal(before, after))
        warnings_add(run->warnings, "the change alters `compare.metrics`, and is judged by its own");
}

static bool do_files_differ(const char *left_path, const char *right_path) {
    Buffer left = {0}, right = {0};
    Error unused;
    bool are_read = file_read(left_path, MOST_SOURCE_BYTES, &left, &unused) &&
                    file_read(right_path, MOST_SOURCE_BYTES, &right, &unused);
    bool differ =
        are_read && (left.length != right.length || (left.length && memcmp(left.data, right.data, left.length) != 0));
    buffer_free(&left);
    buffer_free(&right);
    return differ;
}

static void warn_of_other_sources(Arena *arena, const Plan *plan, Run *run) {
    Names files = names_new(arena);
    const char *folder = arena_format(arena, "%s/", plan->recipe.directory);
    for (size_t i = 0; i < plan->case_count; i++) {
        const Value *source = plan->cases[i].method->settings.source;
        for (size_t j = 0; j < value_count(source); j++) {
            const char *file = value_at(source, j)->text;
            names_add(files, text_starts(file, folder) ? file + strlen(folder) : file);
        }
    }
    const char *control = plan->variants[0].root, *treatment = plan_root(plan, &plan->variants[1].settings);
    for (size_t i = 0; i < names_count(files); i++) {
        const char *file = names_at(files, i);
        if (do_files_differ(path_join(arena, control, file), path_join(arena, treatment, file)))
            warnings_add(run->warnings, arena_format(arena,
                                                     "the benchmark's own file, %s, differs between the sides, so "
                                                     "they may not have measured the same work",
                                                     file));
    }
}

void consult_control_recipe(Invocation *invocation, Plan *plan, Run *run) {
    Arena *arena = invocation->arena;
    warn_of_other_sources(arena, plan, run);
    Plan survey = {0};
    if (!survey_control(invocation, plan, run, &survey)) return;
    warn_of_removed_methods(arena, &survey, plan, run);

    Value *positions = value_map(arena);
    for (size_t i = 0; i < survey.case_count; i++)
        value_put_number(positions, key_of(arena, &survey.cases[i]), (double)i);
    for (PlannedCase *planned = plan->cases; planned < plan->cases + plan->case_count; planned++) {
        if (!planned->is_control) continue;
        const Value *position = value_get(positions, key_of(arena, planned));
        planned->is_new = !position;
        if (position && survey.cases)
            warn_of_other_rules(arena, survey.cases[(size_t)position->number].method->settings.rules, planned, run);
    }
}
