/* Every key that a recipe may hold, and what it takes. docs/reference/recipes.md says what they mean. */
#pragma once
#include "recipe/shape.h"

extern const Shape RECIPE_SHAPE, CLASS_SHAPE, SETTINGS_SHAPE;

bool shape_is_choice(const Shape *shape); /* its `words` are the only scalars that fit */
