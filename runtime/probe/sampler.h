/* The memory of the whole tree, with shared pages counted once. It is read on a thread of its own, because one
   reading of a large tree takes long enough to delay the clock. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

void sampler_prepare(void);                   /* before the probe is pinned, so that the thread is not */
void sampler_start(bool counts_lone_process); /* which otherwise has its exact peak anyway */
uint64_t sampler_read(void);                  /* the sum now, on the caller's thread */
uint64_t sampler_stop(void);                  /* the largest sum seen since the start, in bytes */
