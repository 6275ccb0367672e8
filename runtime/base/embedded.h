/* Files built into the binary: Lua modules under their module names, and probes as `probe/ARCHITECTURE`. */
#pragma once

typedef struct {
    const char *name, *start, *end;
} Embedded;

extern const Embedded EMBEDDED[]; /* written by cmake/embed.cmake; the last has no name */

const Embedded *embedded_find(const char *name); /* NULL if absent */
