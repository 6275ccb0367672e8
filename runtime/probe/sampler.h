/* The memory of the whole tree, with shared pages counted once. It is read on a thread of its own, because one
   reading of a large tree takes long enough to delay the clock. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t peak;        /* the largest sum that was read, in bytes */
    uint64_t unread_peak; /* an estimate of the largest that there was no time to read */
    bool saw_stop;        /* a process was stopped at two looks in a row */
} Sampled;

void sampler_prepare(void);                   /* before the probe is pinned, so that the thread is not */
void sampler_start(bool counts_lone_process); /* which otherwise has its exact peak anyway */
uint64_t sampler_read(void);                  /* the sum now, on the caller's thread */
Sampled sampler_stop(void);
