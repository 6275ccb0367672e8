/* Several downloads side by side. */
#pragma once
#include "fetch/http.h"

typedef struct {
    const Value *request; /* with its `size`, if that is known */
    const char *name, *path;
    bool will_verify;
    Transfer transfer;
    atomic_bool is_active;
    const Error *error; /* NULL unless it failed */
    bool owns_error;
} Download;

/* One that fails does not stop the others, until `most_failures` have. `progress` may be NULL. */
void downloads_run(Arena *arena, Download *downloads, size_t count, size_t most_failures,
                   void (*progress)(const char *subject, int64_t done, int64_t total));
