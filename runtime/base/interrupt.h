/* Ctrl-C, a hang-up and SIGTERM during a run. The first cancels work, the second cancels clean-ups too, and the
   third ends tare at once. Outside a run the first ends it. */
#pragma once
#include <stdbool.h>

/* Once, at start-up: a closed pipe or a file size limit becomes an error from write(), not death. */
void interrupt_prepare(void);
void interrupt_defer(bool deferred); /* true for the length of a run */
int interrupt_signal(void);          /* the first that arrived, or 0 */

/* Says whether this thread is cleaning up, and returns what was said before. */
bool interrupt_set_cleaning(bool cleaning);
/* Becomes readable, and stays so, when this thread should give up waiting. Poll it; never read it. */
int interrupt_descriptor(void);
bool interrupt_sleep(double seconds); /* false if it was cut short */
