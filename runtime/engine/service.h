/* A class's service: started after its set-up, awaited, measured beside each trial, and stopped before its teardown. */
#pragma once
#include "engine/hooks.h"

int service_free_port(void); /* 0 if there is none */
Fate service_start(Station *station, Stage *stage, const Scene *scene);
/* The service's peak memory since the last call, in bytes. If it has died, that is a failure, and the end of its log
   is added to `failure_log`. */
Fate service_check(Station *station, Stage *stage, const char *failure_log, double *memory, Arena *arena);
void service_stop(Station *station, Stage *stage);
