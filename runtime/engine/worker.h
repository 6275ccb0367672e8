/* The thread of one device: it takes its cases through their trials, in the recipe's order. */
#pragma once
#include "engine/station.h"

typedef struct {
    const PlannedCase *planned;
    Case subject;
    bool has_begun, has_failed, is_done;
    int expected; /* the trials that the progress counts on */
    int timed_count;
    double busy_seconds;
} Task;

typedef struct {
    Shared *shared;
    Device device;
    Task *tasks; /* those of a class stand together */
    size_t task_count;
    pthread_t thread;
} Worker;

/* Of a resumed run, the cases that are whole keep their results. */
void worker_fail_tasks(Worker *worker, const Error *error);
void *worker_run(void *thing); /* a Worker */
