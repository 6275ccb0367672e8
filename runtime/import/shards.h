/* Joins the shards of one run, which come as a result file each. When it is zeroed, no shard has come. */
#pragma once
#include "base/error.h"
#include "base/names.h"
#include "model/run.h"

typedef struct {
    Names numbers;      /* of those that are stored */
    Value *run_ids;     /* so that a workspace which has those runs too counts their trials once */
    const char *commit; /* that they were run on, if any says; --commit may give the run another */
} Shards;

/* Refuses a shard that does not belong with those that `run` has so far. `environment` is the shard's. */
bool shards_check_next(Shards *shards, const Run *run, const Value *environment, Arena *arena, Error *error);
void shards_add(Shards *shards, const Value *shard, const char *run_id, Arena *arena);
/* Shards that are all there make a run like any other. With any missing, it is interrupted, and says which. */
void shards_finish(const Shards *shards, Run *run, Arena *arena);
