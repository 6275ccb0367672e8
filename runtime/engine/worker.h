/* The work of one device's thread: it does what its scheduler assigns, and records each trial before the next starts.
 */
#pragma once
#include "engine/class_instance.h"
#include "engine/scheduler.h"

struct Worker {
    Recorder *recorder;
    ProgressMeter *meter;
    Device device;
    Task *tasks; /* in the plan's order, so the sides of a comparison stand together */
    size_t task_count;
    pthread_t thread;
    bool has_thread;

    /* The rest belongs to worker_run. */
    DeviceSession session;
    ClassInstance *classes;   /* one for each class of the plan */
    size_t *unfinished_tasks; /* for each of those */
    Value *first_units;       /* by case and metric */
    Arena *attempt_arena;
    bool has_run_attempt;
    double trial_seconds;
};

void worker_run(Worker *worker);
/* Gives the device's unfinished cases an error. Those of a resumed run that are whole keep their results. */
void worker_fail_tasks(Worker *worker, const Error *error);
