/* The trials that run under a profiler, once the timed ones of a case or a comparison are over. A failure here costs
   only the profile. The profiles of a comparison are stored together at the end, so a resumed run begins them again. */
#pragma once
#include "engine/class_instance.h"
#include "engine/scheduler.h"

/* Keeps those of the finished tasks that want a profile and have none, in their order, and counts them. */
size_t profiling_choose(Recorder *recorder, Task **tasks, size_t count);

/* Called before each attempt, since one side's service may have had to make room for another's. */
typedef struct {
    void *context;
    void (*prepare)(void *context, Task *task);
} Preparation;

/* `instances` has the class of each task, which is set up. */
void profiling_run(Task *const *tasks, ClassInstance *const *instances, size_t count, Preparation preparation);
