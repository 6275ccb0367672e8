/* The `searches` of a result: each one's answer, and what failed just past it. */
#pragma once
#include "model/case.h"

typedef struct {
    Value *list;
    Value *by_next_try; /* the same maps, by the case that lies just past each answer */
} Searches;

Searches searches_new(Arena *arena);
/* Takes each analysed tree in the run's order, in which a search stands before its tries. */
void searches_take(Searches searches, const CaseTree *tree);
