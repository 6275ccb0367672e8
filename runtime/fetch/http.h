/* HTTP and HTTPS, on any thread. Requests obey interrupts, time out on a stall, and back off on 429 and 5xx.
   Headers and credentials go only to the origin of the first URL, whatever it redirects to. */
#pragma once
#include <stdatomic.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/value.h"

/* A request is a map: `url`, and any of `method`, `headers` (a map), `body` or `file` (a path), `user` and `password`,
   `aws` (the region, to sign with those two), `retries` and `timeout` (seconds without a byte). */

typedef struct {
    _Atomic int64_t done, total; /* bytes; `total` is 0 until it is known */
} Transfer;

/* Gives {status, headers, body}, whatever the status, with the headers' names in lower case. NULL if none came. */
const Value *http_request(Arena *arena, const Value *request, Error *error);
/* Completes the file at `path`. A part left by an earlier try is kept if the server confirms it, or if the caller
   `will_verify` the whole. `state_path` remembers what the part is of. */
bool http_download(const Value *request, const char *path, const char *state_path, bool will_verify, Transfer *transfer,
                   Error *error);

char *url_redacted(Arena *arena, const char *url);        /* without its user, password and query */
char *url_decoded(Arena *arena, const char *text);        /* with each %XX as its byte */
bool address_is_metadata(const struct sockaddr *address); /* of a cloud's instance service, which is never asked */
