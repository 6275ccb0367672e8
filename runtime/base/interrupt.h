/* Ctrl-C, a hang-up and SIGTERM. The first cancels work, and the second cancels clean-ups too. */
#pragma once
#include <stdbool.h>

/* Once, at start-up: a closed pipe or a file size limit becomes an error from write(), not death. */
void interrupt_prepare(void);
/* From now on, an interrupt ends tare at once unless it is among the first `count`, which is at most 2. */
void interrupt_defer(int count);
int interrupt_signal(void); /* the first that arrived, or 0 */

/* Says whether this thread is cleaning up, and returns what was said before. */
bool interrupt_set_cleaning(bool cleaning);
/* Becomes readable, and stays so, when this thread should give up waiting. Poll it; never read it. */
int interrupt_descriptor(void);
bool interrupt_sleep(double seconds); /* false if it was cut short */

/* While a diversion is set, the next interrupt calls `stop(context)` from the signal's handler and cuts this thread's
   waits short. It never ends tare or cancels a clean-up. Only one thread at a time may set one. */
typedef struct {
    void (*stop)(void *context);
    void *context;
} Diversion;

/* NULL sets none. Returns the one before, which the caller is to put back. */
const Diversion *interrupt_divert(const Diversion *diversion);
