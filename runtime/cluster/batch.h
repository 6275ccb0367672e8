/* The cases that a run lacks, allotted to a cluster's jobs. A batch is a folder that all nodes see:
     batch.json       the frozen plan, and all else that the jobs have in common
     N/cases.json     the cases of job N, from 0, by id and variant
     N/earlier        a journal of the trials that they have already
     N/journal-X      one for each time that the job was started
     merged           once all jobs are over and their journals are in the store */
#pragma once
#include "engine/worker.h"

/* What batch.json holds. */
typedef struct {
    size_t job_count;
    const char *run_id;
    uint32_t seed;
    int64_t started;
    const char *device, *directory; /* the second is the recipe's */
    const char *frozen_plan;
    const Value *resources;    /* the paths of the data and the repositories */
    const Value *roots;        /* for each variant, where it is checked out, or null */
    const Value *environments; /* of the variants too */
    bool fails_fast;
    JobConfig job;
} Batch;

/* For each task, whether it lacks trials or stands in a group with one that does. */
bool *batch_find_missing(Worker *worker, Arena *arena);
/* Writes a batch for the missing tasks, and gives its number of jobs: 0 if nothing is missing, or on failure. */
size_t batch_write(Worker *worker, const char *directory, Arena *arena);

bool batch_read(const char *directory, Arena *arena, Batch *batch, Error *error);
const Value *batch_read_job_cases(const char *job_directory, Arena *arena, Error *error); /* a list, or NULL */
