/* A recipe, read from its files and checked against the schema. */
#pragma once
#include "recipe/yaml.h"

typedef struct {
    const Value *tree;     /* with includes merged in */
    const char *path;      /* absolute; NULL for a recipe that has no file */
    const char *directory; /* absolute; the recipe's paths start here */
} Recipe;

/* Runs a recipe written in Lua and gives the table that it returns. */
typedef struct {
    void *context;
    const Value *(*evaluate)(void *context, const Source *source, Arena *arena, Error *error);
} RecipeEvaluator;

bool recipe_load(Arena *arena, const char *path, RecipeEvaluator lua, Recipe *recipe, Error *error);
/* For a recipe made by a program. Its paths start in the working folder. */
bool recipe_from_tree(Arena *arena, const Value *tree, RecipeEvaluator lua, Recipe *recipe, Error *error);
/* The members of both maps, merged at every level. Where they cannot be, `over` wins. */
const Value *recipe_merge(Arena *arena, const Value *under, const Value *over);

/* Copies a table that Lua made. Its keys get the places, and so the order, in which the source seems to write them. */
const Value *lua_recipe_locate(Arena *arena, const Value *tree, const Source *source, Budget *budget, Error *error);
/* The absolute path of a Lua file that the recipe names. An included file may keep its own beside itself. */
const char *recipe_find_file(Arena *arena, const Recipe *recipe, const Value *name);
