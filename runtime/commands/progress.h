/* A run's progress on standard error: a bar on a terminal, and elsewhere a line for each case. */
#pragma once
#include "engine/config.h"

void progress_show(const Progress *progress);
void progress_clear(void);
