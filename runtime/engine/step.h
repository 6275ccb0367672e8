/* Runs one step of a recipe on a device or its host, and brings home what it printed. */
#pragma once
#include "engine/session.h"
#include "plan/context.h"

/* How a step, or a list of them, went. */
typedef struct {
    Status status;
    const char *message;
} StepStatus;

#define STEP_PASSED ((StepStatus){STATUS_OK, NULL})

StepStatus step_status(const Outcome *outcome, const Command *command, Arena *arena);

/* Whose steps a context is for. A class's set-up and teardown have only the settings and the port. */
typedef struct {
    const Settings *settings;
    int port; /* of the class's service */
    const PlannedCase *planned;
    int trial_number;
    const char *output_directory; /* on the host */
    bool is_profiled, is_in_duet;
    const Value *params; /* of a service, which has no case */
} StepOwner;

StepContext step_context_new(DeviceSession *session, StepOwner owner, Arena *arena);
const Location *step_location(const StepContext *context, const Step *step);
/* The step's words, folder and environment. The caller adds the logs, which are the host's, and the limits. */
Command step_command(const StepContext *context, const Step *step);

typedef struct {
    StepContext context;
    Command command, remote_command; /* as the host has it, and with a remote device's own logs */
    bool has_remote_logs;
    bool is_run_by_kind; /* the device has no probe, so the step runs only once it is waited for */
    ProbeGroup probes;   /* otherwise empty only if the step could not start */
    const char *problem; /* why it could not */
} RunningStep;

RunningStep step_start(DeviceSession *session, Probes *probes, const StepContext *context, const Step *step,
                       Command command);
Outcome step_wait(DeviceSession *session, RunningStep *running);
/* Those two together. */
Outcome step_run(DeviceSession *session, Probes *probes, const StepContext *context, const Step *step, Command command);
