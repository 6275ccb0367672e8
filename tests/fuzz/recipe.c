/* YAML and the schema. A checked recipe passes again once it is stored, which `--resume` relies on. */
#include "fuzz.h"

#include "base/json.h"
#include "recipe/schema.h"
#include "recipe/yaml.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    Error error;
    Source source = {"tare.yaml", text, length};
    const Value *tree = yaml_read(arena, &source, &(Budget){0}, &error);
    if (!tree || !(tree = shape_check(arena, &RECIPE_SHAPE, tree, "the recipe", &error))) return;
    const char *stored = json_text(arena, value_spelt(arena, tree));
    tree = json_parse(arena, stored, strlen(stored), &error);
    REQUIRE(tree && shape_check(arena, &RECIPE_SHAPE, tree, "the recipe", &error));
}
