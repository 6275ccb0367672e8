/* The folders of $TARE_CACHE, which runs share. An entry is changed only under its lock, and `gc` removes only one
   that no run is using. */
#pragma once
#include "base/error.h"
#include "base/value.h"

typedef struct {
    const char *directory;
    int lock, use; /* descriptors */
} CacheEntry;

const char *cache_directory(Arena *arena);
/* `sort` is "data", "repos", "builds" or "python". Equal descriptions give the same path. */
const char *cache_path(Arena *arena, const char *sort, const char *description);
/* Waits for the lock. The entry counts as in use until the arena is freed. NULL on failure. */
CacheEntry *cache_lock(Arena *arena, const char *path, const char *name, Error *error);
void cache_unlock(CacheEntry *entry);
bool cache_is_shared(const CacheEntry *entry); /* another run is using it */

/* Removes entries unused since `before` (microseconds since 1970), and then the least recently used until the rest
   fit `max_bytes`. Adds the paths to `removed`, and returns their bytes. */
double cache_trim(int64_t before, double max_bytes, bool is_dry, Value *removed);
