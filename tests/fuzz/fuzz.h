/* A target defines `try_input`. Its text is followed by a NUL, and may hold others. */
#pragma once
#include <stdlib.h>
#include <string.h>

#include "base/value.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static void try_input(Arena *arena, const char *text, size_t length);

int LLVMFuzzerTestOneInput(const char *bytes, size_t length);
int LLVMFuzzerTestOneInput(const char *bytes, size_t length) {
    Arena *arena = arena_new();
    char *exact = calloc(length + 1, 1); /* an arena would hide a read past the end */
    try_input(arena, memcpy(exact, bytes, length), length);
    arena_free(arena);
    free(exact);
    return 0;
}
