/* A set of names, each of which has the position at which it was added. It indexes an array that grows beside it. */
#pragma once
#include "base/value.h"

#define NOT_FOUND SIZE_MAX

typedef struct {
    Value *map;
} Names;

Names names_new(Arena *arena);
size_t names_count(Names names);
Arena *names_arena(Names names);
const char *names_at(Names names, size_t position);
size_t names_find(Names names, const char *name); /* NOT_FOUND if it is absent */
/* Gives the name's position. That of a new name, which is copied, is the count before it was added. */
size_t names_add(Names names, const char *name);
