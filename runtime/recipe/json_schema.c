#include "recipe/json_schema.h"

#include "recipe/schema.h"

static Value *of_types(Arena *arena, const char *const *names) {
    Value *schema = value_map(arena), *types = value_list(arena);
    while (*names) value_push_text(types, *names++);
    value_put(schema, "type", types);
    return schema;
}

static const Value *of_scalar(Arena *arena, const Shape *shape) {
    Value *schema = of_types(arena, (const char *[]){"string", "number", "boolean", "null", NULL});
    Value *words = value_list(arena);
    for (const char *const *word = shape->words; word && *word; word++) value_push_text(words, *word);
    if (words->length) value_put(schema, shape_is_choice(shape) ? "enum" : "examples", words);
    return schema;
}

/* An editor shows the description of a key, so that has the key's meaning as well as the forms that it takes. */
static const Value *of_field(Arena *arena, const Field *field) {
    Value *described = value_map(arena);
    const char *description = arena_format(arena, "%s\n\nTakes %s.", field->meaning, field->shape->expected);
    value_put_text(described, "description", description);
    return value_overlay(arena, json_schema_of(arena, field->shape), described);
}

static const Value *of_map(Arena *arena, const Shape *shape) {
    Value *schema = of_types(arena, (const char *[]){"object", "array", "null", NULL});
    value_put_number(schema, "maxItems", 0);
    Value *properties = value_map(arena), *free_keys = value_map(arena);
    for (size_t i = 0; i < COUNT_OF(shape->fields); i++)
        for (const Field *field = shape->fields[i]; field && field->name; field++)
            if (!value_get(properties, field->name)) value_put(properties, field->name, of_field(arena, field));
    value_put(free_keys, "^x-", value_flag(arena, true));
    value_put(schema, "properties", properties);
    value_put(schema, "patternProperties", free_keys);
    value_put(schema, "additionalProperties",
              shape->member ? json_schema_of(arena, shape->member) : value_flag(arena, false));
    return schema;
}

const Value *json_schema_of(Arena *arena, const Shape *shape) {
    if (shape->accepts_anything) return value_flag(arena, true);
    Value *forms = value_list(arena), *schema = value_map(arena);
    if (shape->scalar) value_push(forms, of_scalar(arena, shape));
    if (shape->fields[0] || shape->member) value_push(forms, of_map(arena, shape));
    if (shape->item) {
        Value *list = of_types(arena, (const char *[]){"array", "null", NULL});
        value_put(list, "items", json_schema_of(arena, shape->item));
        value_push(forms, list);
        if (shape->wraps) value_push(forms, value_get(list, "items"));
    }
    value_put_text(schema, "description", shape->expected);
    if (forms->length == 1) return value_overlay(arena, schema, value_at(forms, 0));
    value_put(schema, "anyOf", forms);
    return schema;
}
