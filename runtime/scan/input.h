/* A file as a stream of bytes: without a byte order mark, and as UTF-8 if the mark was UTF-16's. */
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct Input Input;

Input *input_open(const char *path, int64_t offset, Error *error); /* NULL on failure */
/* Adds the next piece to `out`. At the end it adds nothing; false is a failure. */
bool input_read(Input *input, Buffer *out, Error *error);
/* Adds all that is left. More than `max_bytes` is refused by naming the limit. */
bool input_read_all(Input *input, size_t max_bytes, Buffer *out, Error *error);
void input_close(Input *input); /* accepts NULL */
