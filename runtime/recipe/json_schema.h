/* The table of shapes as a JSON Schema, for editors. It accepts every recipe that tare does, and some more. */
#pragma once
#include "recipe/shape.h"

const Value *json_schema_of(Arena *arena, const Shape *shape);
