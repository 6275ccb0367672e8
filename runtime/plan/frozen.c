/* A plan as JSON, which the store keeps for --resume and a cluster's jobs are given. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "plan/internal.h"
#include "recipe/schema.h"

/* Format 1 wrote a scalar such as 80.0 as text, which kept its spelling and lost its type. */
enum { OLDEST_FORMAT = 1, FROZEN_FORMAT = 2 };

/* JSON cannot keep both, so such a scalar is now written as a map with this one key. */
#define WORD_KEY "x-word"

typedef const Value *Rewrite(Arena *arena, const Value *value);

static const Value *rewrite_members(Arena *arena, const Value *container, Rewrite *rewrite) {
    Value *copy = value_new(arena, container->kind);
    for (size_t i = 0; i < container->length; i++) {
        const Value *member = rewrite(arena, value_at(container, i));
        if (container->kind == VALUE_MAP) value_set(copy, value_key_at(container, i), member);
        else value_push(copy, member);
    }
    return copy;
}

static const Value *freeze_words(Arena *arena, const Value *value) {
    if (value->kind == VALUE_LIST || value->kind == VALUE_MAP) return rewrite_members(arena, value, freeze_words);
    const Value *spelt = value_spelt(arena, value);
    if (spelt->kind == value->kind) return spelt;
    Value *word = value_map(arena);
    value_put(word, WORD_KEY, spelt);
    return word;
}

static const Value *thaw_words(Arena *arena, const Value *value) {
    const char *word = value_get_text(value, WORD_KEY);
    if (word && value->length == 1) return value_word(arena, word, strlen(word));
    return value_is_scalar(value) ? value : rewrite_members(arena, value, thaw_words);
}

/* Enough of a hash to notice a change, and too little to give a secret away. */
static Value *mark_variables(Arena *arena, const Plan *plan) {
    Value *marks = value_map(arena);
    for (size_t i = 0; i < plan->placeholders->length; i++) {
        const char *name = value_key_at(plan->placeholders, i)->text;
        const char *text = text_starts(name, "env.") ? getenv(name + strlen("env.")) : NULL;
        if (text) value_put_number(marks, name, (double)(text_hash(text, strlen(text)) % 4093));
    }
    return marks;
}

char *plan_freeze(Arena *arena, const Plan *plan) {
    Value *frozen = value_map(arena);
    value_put_number(frozen, "format", FROZEN_FORMAT);
    value_put_text(frozen, "path", plan->recipe.path);
    value_put_text(frozen, "directory", plan->recipe.directory);
    value_put(frozen, "recipe", plan->recipe.tree);
    value_put(frozen, "request", request_to_value(arena, &plan->request));
    value_put(frozen, "discovered", plan->discovered);
    value_put(frozen, "variables", mark_variables(arena, plan));
    return json_text(arena, freeze_words(arena, frozen));
}

static bool is_same(Arena *arena, const Value *left, const Value *right) {
    return !strcmp(json_text(arena, value_spelt(arena, left)), json_text(arena, value_spelt(arena, right)));
}

/* The first key of `given` under which `stored` has something else. */
static const Value *first_change(Arena *arena, const Value *stored, const Value *given) {
    for (size_t i = 0; i < value_count(given); i++) {
        const Value *key = value_key_at(given, i);
        if (strcmp(key->text, "reporters") != 0 && !is_same(arena, value_get(stored, key->text), value_at(given, i)))
            return key;
    }
    return NULL;
}

static bool check_same_recipe(Arena *arena, const Value *stored, const Value *current, Error *error) {
    const Value *key = first_change(arena, stored, current);
    if (!key) key = first_change(arena, current, stored);
    if (!key) return true;
    fail_at(error, key, "the recipe has changed under \"%s\" since the run began, so the run cannot be resumed",
            key->text);
    return error_hint(error, "undo the change, or start a new run without --resume");
}

static const char *find_changed_variable(Arena *arena, const Plan *plan, const Value *stored_marks) {
    const Value *marks = mark_variables(arena, plan);
    for (size_t i = 0; i < marks->length; i++) {
        const char *name = value_key_at(marks, i)->text;
        if (value_get_number(stored_marks, name, -1) != value_at(marks, i)->number) return name;
    }
    return NULL;
}

bool plan_thaw(Arena *arena, const char *frozen, const Value *current_recipe, const PlanExtensions *lua, Plan *plan,
               Error *error) {
    const Value *parts = json_parse(arena, frozen, strlen(frozen), error);
    double format = value_get_number(parts, "format", 0);
    if (format < OLDEST_FORMAT || format > FROZEN_FORMAT || !value_get(parts, "recipe"))
        return fail_input(error, "the run's plan is damaged, or is from a newer tare");
    parts = thaw_words(arena, parts);
    const Value *tree = shape_check(arena, &RECIPE_SHAPE, value_get(parts, "recipe"), "the stored recipe", error);
    if (!tree) return false;
    if (current_recipe) {
        if (!check_same_recipe(arena, tree, current_recipe, error)) return false;
        tree = current_recipe; /* It has the types that format 1 lost, and places for any error. */
    }
    *plan = (Plan){
        .recipe = {tree, value_get_text(parts, "path"), value_get_text(parts, "directory")},
        .request = request_from_value(arena, value_get(parts, "request")),
        .discovered = value_overlay(arena, value_get(parts, "discovered"), NULL),
    };
    if (!plan_complete(arena, lua, plan, error)) return false;
    plan->changed_variable = find_changed_variable(arena, plan, value_get(parts, "variables"));
    return true;
}

/* What is not given again stays as the run had it. */
static const Value *first_other_flag(Arena *arena, const Value *stored, const Value *given) {
    for (size_t i = 0; i < given->length; i++) {
        const Value *key = value_key_at(given, i), *flag = value_at(given, i);
        if (flag->kind == VALUE_MAP) key = first_change(arena, value_get(stored, key->text), flag);
        else if (!flag->length || is_same(arena, value_get(stored, key->text), flag)) key = NULL;
        if (key) return key;
    }
    return NULL;
}

bool plan_check_same_request(Arena *arena, const Plan *plan, const Request *request, Error *error) {
    const Value *key =
        first_other_flag(arena, request_to_value(arena, &plan->request), request_to_value(arena, request));
    if (!key) return true;
    fail_input(error, "the run began with other %s than the command line gives", key->text);
    return error_hint(error, "--resume keeps the run's own selection and settings: leave them out");
}

static bool are_alike(Arena *arena, const Value *left, const Value *right) {
    bool are_empty = (!left || !left->length) && (!right || !right->length);
    return are_empty || is_same(arena, left, right);
}

bool plan_has_same_cases(Arena *arena, const char *frozen, const Request *request) {
    static const char *const choices[] = {"patterns", "exclude", "where", "param", "hardware", "shard"};
    const Value *parts = frozen ? json_parse(arena, frozen, strlen(frozen), &(Error){0}) : NULL;
    const Value *stored = parts ? value_get(thaw_words(arena, parts), "request") : NULL;
    const Value *given = request_to_value(arena, request);
    /* Such a run is stored under the working tree's commit, which it has not measured. */
    if (value_get(stored, "against") && value_get(stored, "at")) return false;
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (!are_alike(arena, value_get(stored, choices[i]), value_get(given, choices[i]))) return false;
    return are_alike(arena, value_get(value_get(stored, "settings"), "vars"), value_get(request->settings, "vars"));
}
