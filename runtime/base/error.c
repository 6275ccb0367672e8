#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(array, format) \
    do { \
        va_list arguments; \
        va_start(arguments, format); \
        vsnprintf(array, sizeof(array), format, arguments); \
        va_end(arguments); \
    } while (0)

/* Each formats into a copy, since an argument may point into the error that it replaces. */
bool fail_input(Error *error, const char *format, ...) {
    Error fresh = {.exit_code = EXIT_INPUT};
    FORMAT_INTO(fresh.message, format);
    *error = fresh;
    return false;
}

bool fail_system(Error *error, const char *format, ...) {
    Error fresh = {.exit_code = EXIT_SYSTEM};
    FORMAT_INTO(fresh.message, format);
    *error = fresh;
    return false;
}

bool error_hint(Error *error, const char *format, ...) {
    FORMAT_INTO(error->hint, format);
    return false;
}

bool error_prefix(Error *error, const char *format, ...) {
    char joined[sizeof error->message];
    FORMAT_INTO(joined, format);
    size_t used = strlen(joined), length = strnlen(error->message, sizeof joined - used - 1);
    memcpy(joined + used, error->message, length);
    joined[used + length] = '\0';
    memcpy(error->message, joined, sizeof joined);
    return false;
}
