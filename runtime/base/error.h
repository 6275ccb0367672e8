/* A failure on its way to the user: where, what, and what to do next. It owns no memory. */
#pragma once
#include <stdbool.h>

enum { EXIT_TRIAL_FAILED = 1, EXIT_INPUT = 2, EXIT_SYSTEM = 3, EXIT_WORSE = 4, EXIT_SIGNAL_BASE = 128 };

typedef struct {
    int exit_code;
    char message[2048];
    char place[512];   /* file:line:column, or empty */
    char excerpt[768]; /* the line at `place` with a caret under it, or empty */
    char hint[512];
} Error;

/* All return false, so that `return fail_input(...)` ends a function. The first two start a new error. */
bool fail_input(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool fail_system(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool error_hint(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool error_prefix(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
