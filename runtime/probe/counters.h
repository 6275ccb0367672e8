/* The CPU's counters, over all the programs that the probe starts while they are open. They count in user mode only,
   which is what an ordinary user may do. */
#pragma once
#include "probe/protocol.h"

typedef struct {
    int descriptors[COUNTER_COUNT]; /* -1 for one that the kernel does not offer */
} Counters;

Counters counters_none(void);
Counters counters_open(void);
void counters_read(const Counters *counters, uint64_t *readings); /* sets the first COUNTER_COUNT */
void counters_close(const Counters *counters);
