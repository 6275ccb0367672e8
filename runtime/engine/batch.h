/* The cases that a run lacks, shared out among a cluster's jobs. A batch is a folder that all nodes see:
     batch.json       the frozen plan, and all else that the jobs have in common
     N/cases.json     the cases of job N, from 0, by id and variant
     N/earlier        a journal of the trials that they have already
     N/journal-X      one for each time that the job was started
     merged           once all jobs are over and their journals are in the store */
#pragma once
#include "engine/worker.h"

/* Which tasks lack trials, or stand in a group with one that does. */
bool *batch_find_missing(Worker *worker, Arena *arena);
/* Writes a batch of at most `most_jobs`, and gives their number: 0 if nothing is missing, or on failure. */
size_t batch_write(Worker *worker, const char *directory, size_t most_jobs, Arena *arena);
const Value *batch_read_json(const char *directory, const char *name, Arena *arena, Error *error);
/* For the job whose folder is `own`: fills in its plan, run, share and journal from the content of batch.json. */
bool batch_read(const Value *batch, const char *own, const PlanExtensions *lua, Job *job, Error *error);
