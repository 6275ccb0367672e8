/* Passes over many bytes, in loops that the compiler makes vector code of. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t line_ends;
    bool has_return, is_ascii;
} Survey;

Survey sweep_survey(const char *bytes, size_t length);
/* As memmem, but it gives `end` where there is no such place. `wanted` must not be empty. */
const char *sweep_find(const char *start, const char *end, const char *wanted, size_t length);
