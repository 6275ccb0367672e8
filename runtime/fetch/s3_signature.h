/* AWS's signature version 4, for S3. curl has one too, but that of RHEL 9 and Ubuntu 22.04 cannot sign an upload. */
#pragma once
#include <stdint.h>

#include "base/value.h"

typedef struct {
    const char *key_id, *secret, *region;
} S3Keys;

/* Gives the headers with those that sign the request at `now`, in microseconds since 1970. The body is not signed.
   The URL is signed as it is written, so it must be encoded. */
Value *s3_sign(Arena *arena, S3Keys keys, const char *method, const char *url, const Value *headers, int64_t now);
