/* One command, from its RUN frame to its DONE frame. */
#pragma once
#include "probe/launch.h"

void measure(Launch *launch);
