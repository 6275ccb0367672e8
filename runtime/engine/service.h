/* A class's service: started after its set-up, awaited, measured beside each trial, and stopped before its teardown. */
#pragma once
#include "engine/step.h"

/* Set the first three members before it is started, and zero the rest. */
typedef struct {
    DeviceSession *session;
    const char *log;
    int port;
    Probes probes;
    RunningStep running;
    const char *death; /* how it ended, once it has */
} Service;

int service_free_port(void); /* 0 if there is none */
/* Starts it and waits until it is ready. The `ready` command runs as a hook of the class, under `hook_probes`, and
   prints to `hook_log`. The context must last until the service is stopped. */
StepStatus service_start(Service *service, const StepContext *context, Probes *hook_probes, const char *hook_log);
/* Gives the service's peak memory since the last call, in bytes. If it has died, that is a failure, and the end of its
   log is added to `failure_log`. */
StepStatus service_check(Service *service, const char *failure_log, double *memory);
void service_stop(Service *service); /* also one that was never started */
