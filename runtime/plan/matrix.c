#include "plan/matrix.h"

#include <string.h>

#include "model/case.h"
#include "recipe/source.h"

static bool has_product(const Settings *settings) {
    return value_count(settings->matrix) || !value_count(settings->included);
}

double matrix_size(const Settings *settings) {
    double size = has_product(settings);
    for (size_t i = 0; i < value_count(settings->matrix); i++)
        size *= (double)value_count(value_at(settings->matrix, i));
    return size + (double)value_count(settings->included);
}

Value *matrix_names(Arena *arena, const Settings *settings, Error *error) {
    Value *names = value_map(arena);
    for (size_t i = 0; i < value_count(settings->matrix); i++)
        value_set(names, value_key_at(settings->matrix, i), value_at(value_at(settings->matrix, i), 0));
    for (size_t i = 0; i < value_count(settings->excluded); i++) {
        const Value *excluded = value_at(settings->excluded, i);
        for (size_t j = 0; j < excluded->length; j++) {
            const Value *name = value_key_at(excluded, j);
            if (value_get(names, name->text)) continue;
            fail_at(error, name, "exclude names \"%s\", which is not in the matrix", name->text);
            error_suggest_key(error, name->text, names);
            return NULL;
        }
    }
    for (size_t i = 0; i < value_count(settings->included); i++) {
        const Value *included = value_at(settings->included, i);
        for (size_t j = 0; j < included->length; j++)
            value_set(names, value_key_at(included, j), value_at(included, j));
    }
    return names;
}

/* A list in an exclusion stands for any of its items, unless the parameter's value is that very list. */
static bool is_among(Arena *arena, const char *text, const Value *wanted) {
    bool is_found = !strcmp(text, value_to_text(arena, wanted));
    for (size_t i = 0; !is_found && i < value_count(wanted); i++) is_found = !strcmp(text, value_at(wanted, i)->text);
    return is_found;
}

static bool is_excluded(Arena *arena, const Value *params, const Value *exclusions) {
    for (size_t i = 0; i < value_count(exclusions); i++) {
        const Value *exclusion = value_at(exclusions, i);
        bool matches = exclusion->length;
        for (size_t j = 0; matches && j < exclusion->length; j++)
            matches = is_among(arena, value_to_text(arena, value_get(params, value_key_at(exclusion, j)->text)),
                               value_at(exclusion, j));
        if (matches) return true;
    }
    return false;
}

static bool check_axis(Arena *arena, const Value *name, const Value *values, Error *error) {
    Value *seen = value_map(arena);
    for (size_t i = 0; i < values->length; i++) {
        const char *text = value_to_text(arena, value_at(values, i));
        if (value_get(seen, text))
            return fail_at(error, value_at(values, i), "parameter \"%s\" has the value \"%s\" twice", name->text, text);
        value_put(seen, text, NULL);
    }
    return true;
}

/* Its parameters take the matrix's order, so that one set has one id. */
static const Value *in_matrix_order(Arena *arena, const Value *matrix, const Value *included) {
    Value *known = value_map(arena);
    for (size_t i = 0; i < value_count(matrix); i++)
        if (value_get(included, value_key_at(matrix, i)->text)) value_set(known, value_key_at(matrix, i), included);
    return value_overlay(arena, known, included);
}

static void add_included(Arena *arena, const Settings *settings, Value *sets) {
    Value *keys = value_map(arena);
    size_t product_size = sets->length;
    for (size_t i = 0; i < product_size + settings->included->length; i++) {
        const Value *params =
            i < product_size ? value_at(sets, i)
                             : in_matrix_order(arena, settings->matrix, value_at(settings->included, i - product_size));
        const char *key = case_key(arena, NULL, "", params);
        if (i >= product_size && !value_get(keys, key)) value_push(sets, params);
        value_put(keys, key, NULL);
    }
}

Value *matrix_build(Arena *arena, const Settings *settings, Error *error) {
    const Value *matrix = settings->matrix;
    for (size_t i = 0; i < value_count(matrix); i++)
        if (!check_axis(arena, value_key_at(matrix, i), value_at(matrix, i), error)) return NULL;
    Value *sets = value_list(arena);
    size_t size = (size_t)matrix_size(settings) - value_count(settings->included);
    for (size_t index = 0; index < size; index++) {
        Value *params = value_map(arena);
        for (size_t i = 0, stride = size; i < value_count(matrix); i++) {
            const Value *values = value_at(matrix, i);
            stride /= values->length;
            value_set(params, value_key_at(matrix, i), value_at(values, index / stride % values->length));
        }
        if (!is_excluded(arena, params, settings->excluded)) value_push(sets, params);
    }
    if (value_count(settings->included)) add_included(arena, settings, sets);
    return sets;
}
