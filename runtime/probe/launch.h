/* Starts a command. All that can be done before the clock starts is done in launch_prepare. */
#pragma once
#include <limits.h>
#include <sched.h>
#include <sys/types.h>

#include "probe/protocol.h"

typedef struct {
    uint64_t flags, max_output;
    int64_t timeout;
    const char *directory, *input, *output, *errors;
    const char **folders, **arguments, **settings; /* end in NULL; the texts are the frame's */
    const char *own_setting;                       /* one more, which the probe itself adds; or NULL */
    const char **environment;
    cpu_set_t duet_cpu;
    char program[PATH_MAX];
    char message[PATH_MAX + 256]; /* why it did not start */
} Launch;

bool launch_decode(Launch *launch, Frame *frame);
/* Enters the working folder, opens descriptors 0 to 2 and finds the program. On failure sets the message, and
 *ending to whose fault it is. */
bool launch_prepare(Launch *launch, Ending *ending);
pid_t launch_start(Launch *launch, Ending *ending); /* -1 on failure, likewise */
void launch_free(Launch *launch);
