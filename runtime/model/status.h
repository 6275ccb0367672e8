/* How a trial, a case or a run went, and the warnings that stand beside that. */
#pragma once
#include "base/value.h"

typedef enum {
    STATUS_NONE, /* not yet known */
    STATUS_OK,
    STATUS_FAILED,
    STATUS_TIMEOUT,
    STATUS_ERROR, /* not the benchmark's fault */
    STATUS_SKIPPED,
    STATUS_INTERRUPTED,
    STATUS_RUNNING,
} Status;

const char *status_name(Status status); /* NULL for STATUS_NONE */
Status status_from_name(const char *name);
bool status_is_failure(Status status); /* the benchmark's own: failed or timeout */
bool status_is_bad(Status status);     /* a failure or an error */

void warnings_add(Value *warnings, const char *warning); /* copies it, unless it is there already */
void warnings_add_all(Value *warnings, const Value *more);
