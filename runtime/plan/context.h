/* Where the steps of one attempt, or of one class's set-up or teardown, run, and what they see there. */
#pragma once
#include "plan/settings.h"

/* Either the device or the host. For a local device the two are the same. */
typedef struct {
    bool is_remote;
    Scope scope;
    const char *directory, *output_directory, *metrics_path;
    const char **environment;
} Location;

typedef struct {
    Arena *arena;
    const Settings *settings;
    Location device, host;
} StepContext;
