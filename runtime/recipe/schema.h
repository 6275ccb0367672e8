/* Every key that a recipe may hold, what it takes and what it means. Run scripts/docs after a change. */
#pragma once
#include "recipe/shape.h"

extern const Shape RECIPE_SHAPE, CLASS_SHAPE, SETTINGS_SHAPE;

bool shape_is_choice(const Shape *shape); /* its `words` are the only scalars that fit */
