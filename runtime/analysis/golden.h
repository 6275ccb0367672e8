/* Checks against a golden run. What they need of that run is copied into each case's rules before the trials, so a
   result keeps its status when the golden run is replaced or removed. */
#pragma once
#include "store/store.h"

/* The figures and curves of these metrics, for all the run's cases that passed. NULL on failure. */
const Value *golden_read(Store *store, const Run *run, Names metrics, Arena *arena, Error *error);
/* Of those, the case and its children, as a map by key. It takes the same device and variant, or else the only one
   that there is. NULL if there is none. */
const Value *golden_find(const Value *golden, const Case *wanted, Arena *arena);
/* `goldens` has what golden_read gave, by the text of `against`. */
const Rules *golden_attach(const Value *goldens, const Case *subject, Arena *arena);

/* Why the case fails the check, or NULL. It notes the allowed band of a curve in the case. */
const char *golden_check(const CaseTree *tree, Case *member, const Check *check);
