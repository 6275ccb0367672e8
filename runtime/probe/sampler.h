/* The memory of the whole tree, with shared pages counted once. It is read on a thread of its own, because one
   reading of a large tree takes long enough to delay the clock. */
#pragma once
#include <stdint.h>

void sampler_prepare(void); /* before the probe is pinned, so that the thread is not */
void sampler_start(void);
uint64_t sampler_stop(void); /* the largest sum seen since the start, in bytes; 0 for a lone process */
