/* A class on one device, from its set-up to its teardown, with the hooks around its trials. Hooks run under probes of
   their own, so what they start lives on, unmeasured, until teardown. */
#pragma once
#include "engine/service.h"

/* When it is zeroed, it has not been set up. */
typedef struct {
    DeviceSession *session;
    const Class *owner;
    Probes probes;
    const char *log;     /* all its hooks print here */
    const char *failure; /* of set-up or teardown */
    bool is_open;
    bool has_daemons;                   /* some hook has left a process running */
    int64_t setup_started, setup_ended; /* microseconds since 1970 */
    Service service;
} ClassInstance;

void class_set_up(ClassInstance *instance, DeviceSession *session, const Class *owner);
void class_tear_down(ClassInstance *instance); /* also after a failed set-up or an interrupt */

/* Runs one step of `before` or `after`, which `hook` names. If it fails, what it printed is added to `trial_log`. */
StepStatus class_run_trial_hook(ClassInstance *instance, const StepContext *context, const Step *step, const char *hook,
                                const char *trial_log);
