/* A file in memory that tare's children can open by its path. It leaves nothing behind, however tare ends. */
#pragma once
#include <stddef.h>

#include "base/error.h"

typedef struct {
    int descriptor;
    char path[48];
} Scratch;

bool scratch_open(Scratch *scratch, const char *content, size_t length, Error *error);
/* The path of a file that is built into the binary, good until tare exits. NULL on failure. */
const char *scratch_embedded(const char *name, Error *error);
void scratch_close(Scratch *scratch); /* also after a failed open, or on a zeroed one */
