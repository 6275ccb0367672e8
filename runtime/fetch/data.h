/* A recipe's `data`: downloaded side by side, verified, unpacked and cached. */
#pragma once
#include "fetch/cache.h"

typedef struct {
    const char *name;
    const char *url;             /* a URL, or an absolute path */
    const char *kind, *checksum; /* the kind is always set; without a checksum, it is that of the digest */
    bool extracts;
    const Value *options; /* for `resolve` */
    /* Filled in: */
    const char *path, *digest;
} Data;

typedef struct {
    void *context;
    /* {is_folder, objects}, where each object is an HTTP request with a relative `path` and perhaps a `size`. */
    const Value *(*resolve)(void *context, const char *url, const Value *options, Arena *arena, Error *error);
    void (*progress)(const char *subject, int64_t done, int64_t total); /* bytes */
    bool is_offline;
} Fetcher;

/* What did arrive stays in the cache, even if the whole fails. The entries are in use until the arena is freed. */
bool data_fetch(Arena *arena, Data *all, size_t count, const Fetcher *fetcher, Error *error);
