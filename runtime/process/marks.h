/* A benchmark's side of telling the probe, or valgrind, where its method begins and ends. */
#pragma once

/* Call it just before the method and just after. It does nothing where nobody counts. */
void mark_method(void);
