/* The thread of a cluster: it has the kind submit a batch of jobs, merges their journals, and watches them end. */
#pragma once

void *dispatch_run(void *thing); /* a Worker */
