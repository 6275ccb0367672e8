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
    const char *service_key; /* of the parameters that it was last started with; NULL if it is to start again */
} ClassInstance;

void class_set_up(ClassInstance *instance, DeviceSession *session, const Class *owner);
void class_tear_down(ClassInstance *instance); /* also after a failed set-up or an interrupt */

/* A service that uses parameters, or is exclusive, starts only when a case needs it. If it does not get ready, that
   case's trials fail, since the cause may well be those parameters. */
bool class_lacks_service(const ClassInstance *instance, const PlannedCase *planned);
void class_start_service(ClassInstance *instance, const PlannedCase *planned); /* in place of the one that runs */
void class_stop_service(ClassInstance *instance);
void class_forget_dead_service(ClassInstance *instance); /* so that it starts again */

/* Runs one step of `before` or `after`, which `hook` names. If it fails, what it printed is added to `trial_log`. */
StepStatus class_run_trial_hook(ClassInstance *instance, const StepContext *context, const Step *step, const char *hook,
                                const char *trial_log);
