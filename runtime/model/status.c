#include "model/status.h"

#include <string.h>

#include "base/text.h"

enum { MOST_WARNINGS = 100 };

static const char *const STATUS_NAMES[] = {"ok",      "failed",      "timeout", "error",
                                           "skipped", "interrupted", "running", NULL};

const char *status_name(Status status) { return status == STATUS_NONE ? NULL : STATUS_NAMES[status - 1]; }
Status status_from_name(const char *name) { return (Status)(text_index(name, STATUS_NAMES) + 1); }
bool status_is_failure(Status status) { return status == STATUS_FAILED || status == STATUS_TIMEOUT; }
bool status_is_bad(Status status) { return status_is_failure(status) || status == STATUS_ERROR; }

void warnings_add(Value *warnings, const char *warning) {
    if (warnings->length >= MOST_WARNINGS) warning = "further warnings are left out";
    for (size_t i = 0; i < warnings->length; i++)
        if (!strcmp(value_at(warnings, i)->text, warning)) return;
    value_push_text(warnings, warning);
}

void warnings_add_all(Value *warnings, const Value *more) {
    for (size_t i = 0; i < value_count(more); i++)
        warnings_add(warnings, value_to_text(warnings->arena, value_at(more, i)));
}
