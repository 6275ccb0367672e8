/* A file as a stream of bytes: unpacked if asked, without a byte order mark, and as UTF-8 if it was UTF-16. */
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct Input Input;

/* A file, from an offset on. */
typedef struct {
    const char *path, *name; /* `name` is for messages */
    int64_t offset;
    bool is_raw;        /* never unpacked: a trial's output may well be the gzip that it made */
    const char *sequel; /* the path of a plain file that is read on into, or NULL */
} Part;

Input *input_open(Part part, Error *error); /* NULL on failure */
/* Adds the next piece to `out`. At the end it adds nothing; false is a failure. */
bool input_read(Input *input, Buffer *out, Error *error);
/* Adds all that is left. More than `max_bytes` is refused by naming the limit. */
bool input_read_all(Input *input, size_t max_bytes, Buffer *out, Error *error);
void input_close(Input *input); /* accepts NULL */

/* Called after each piece that is read, on any thread, with bytes of the file as it is stored. NULL stops that. */
void input_watch(void (*watcher)(const char *name, int64_t done, int64_t total));
