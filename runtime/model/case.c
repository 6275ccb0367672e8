#include "model/case.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

char *case_id(Arena *arena, const char *class_name, const char *method, const Value *params) {
    Buffer id = {0};
    if (class_name) buffer_format(&id, "%s.", class_name);
    buffer_add_text(&id, method);
    for (size_t i = 0; i < value_count(params); i++) {
        buffer_add_byte(&id, i ? ',' : '[');
        buffer_add_text(&id, value_key_at(params, i)->text);
        buffer_add_byte(&id, '=');
        buffer_add_text(&id, value_to_text(arena, value_at(params, i)));
    }
    if (value_count(params)) buffer_add_byte(&id, ']');
    return buffer_finish(&id, arena);
}

static int by_text(const void *left, const void *right) { return strcmp(*(char *const *)left, *(char *const *)right); }

char *case_key(Arena *arena, const char *class_name, const char *method, const Value *params) {
    size_t count = value_count(params);
    const char **names = arena_allocate(arena, count * sizeof *names);
    for (size_t i = 0; i < count; i++) names[i] = value_key_at(params, i)->text;
    qsort(names, count, sizeof *names, by_text);
    Value *sorted = value_map(arena);
    for (size_t i = 0; i < count; i++) value_put(sorted, names[i], value_get(params, names[i]));
    return case_id(arena, class_name, method, sorted);
}

const char *case_own_key(Arena *arena, const Case *of) {
    return of->key ? of->key : case_key(arena, of->class_name, of->method, of->params);
}

char *case_group_key(Arena *arena, const char *class_name, const char *method, const Value *params, const char *by) {
    if (by && value_get(params, by)) return case_key(arena, class_name, method, value_without(arena, params, by));
    if (text_equal(by, "method")) return case_key(arena, class_name, "", params);
    return case_key(arena, class_name, method, params);
}

const char *variant_label(Arena *arena, const char *name, const char *variant) {
    return variant ? arena_format(arena, "%s (%s)", name, variant) : name;
}

Case case_child(Arena *arena, const Case *parent, const char *method, const Value *params, const Value *extra) {
    return (Case){.parent_row = parent->row,
                  .id = case_id(arena, parent->class_name, method, params),
                  .class_name = parent->class_name,
                  .method = method,
                  .parent = parent->id,
                  .device = parent->device,
                  .variant = parent->variant,
                  .params = params,
                  .rules = parent->rules,
                  .pairing = parent->pairing,
                  .extra = extra};
}

bool case_trial_counts(const Case *of, size_t position) {
    if (of->trials[position].is_outdated) return false;
    bool is_last = position + 1 == of->trial_count;
    return is_last || of->trials[position + 1].number != of->trials[position].number;
}

bool case_may_fail(const Case *of) { return of->variant && of->pairing.is_control; }

static const Value *or_empty(Arena *arena, const Value *value, ValueKind kind) {
    return value ? value : value_new(arena, kind);
}

Value *case_outline_to_value(Arena *arena, const Case *of) {
    Value *map = value_map(arena);
    value_add_text_field(map, "id", of->id);
    value_add_text_field(map, "class", of->class_name);
    value_add_text_field(map, "method", of->method);
    value_add_field(map, "params", or_empty(arena, of->params, VALUE_MAP));
    value_add_text_field(map, "parent", of->parent);
    value_add_text_field(map, "device", of->device);
    value_add_text_field(map, "variant", of->variant);
    value_add_text_field(map, "status", status_name(of->status));
    value_add_text_field(map, "message", of->message);
    value_add_text_field(map, "log", of->log);
    value_add_field(map, "gate", value_flag(arena, of->rules->gates));
    const Value *compare = value_get(of->rules->written, "compare");
    if (compare) value_add_field(map, "compare", compare);
    if (of->rules->searched) value_add_text_field(map, "search", of->rules->searched);
    if (of->rules->tried) value_add_text_field(map, "try", of->rules->tried);
    if (of->bands) value_add_field(map, "golden", of->bands);
    if (of->pairing.side) value_add_field(map, "pairing", pairing_to_value(arena, &of->pairing));
    value_add_field(map, "warnings", or_empty(arena, of->warnings, VALUE_LIST));
    value_add_field(map, "extra", or_empty(arena, of->extra, VALUE_MAP));

    value_add_field(map, "trials", value_list(arena));

    Value *metrics = value_map(arena);
    for (size_t i = 0; i < of->metrics.count; i++)
        value_put(metrics, of->metrics.items[i].name, metric_to_value(arena, &of->metrics.items[i]));
    value_add_field(map, "metrics", metrics);
    return map;
}

Value *case_to_value(Arena *arena, const Case *of) {
    Value *map = case_outline_to_value(arena, of), *trials = (Value *)value_get(map, "trials");
    for (size_t i = 0; i < of->trial_count; i++)
        value_push(trials, trial_to_value(arena, &of->trials[i], &of->metrics));
    return map;
}
