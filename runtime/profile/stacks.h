/* Call stacks with their costs, which every format of profile comes down to. They form a tree, so that a profile takes
   memory for its distinct stacks and not for its samples. */
#pragma once
#include "base/error.h"
#include "base/names.h"
#include "model/profile.h"

enum { STACKS_ROOT = 0, STACKS_MAX_NODES = 300000 };

typedef struct {
    size_t parent, name;
    double self;
} StackNode;

typedef struct {
    Arena *arena;
    const char *unit; /* the reader sets it, where the format has one */
    bool is_exact;
    Names names, node_keys;
    StackNode *nodes; /* a parent comes before its children */
    size_t node_count;
    bool is_over_limit;
    Numbers *trials; /* for each trial, the self cost of each name; the last is being read */
    size_t trial_count;
} Stacks;

Stacks *stacks_new(Arena *arena);
void stacks_begin_trial(Stacks *stacks);

/* The number of a function's name, less what a compiler has added to it. */
size_t stacks_name(Stacks *stacks, const char *name, size_t length);
size_t stacks_unknown(Stacks *stacks, const char *object); /* for code without a name, in that program or library */
size_t stacks_child(Stacks *stacks, size_t parent, size_t name);
void stacks_add(Stacks *stacks, size_t node, double cost);

/* All the trials so far. It borrows from the stacks, and has no `profiler`, `covers` or `folded` yet. */
Profile stacks_to_profile(const Stacks *stacks);
/* The sum of all the trials in whole numbers, with seconds as microseconds. */
bool stacks_write_folded(const Stacks *stacks, const char *path, Error *error);
