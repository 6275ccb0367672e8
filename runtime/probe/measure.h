/* One command, from its RUN frame to its DONE frame. */
#pragma once
#include "probe/launch.h"

void measure(Launch *launch);
void measure_cut_logs(uint64_t max_output); /* those of the last command */
