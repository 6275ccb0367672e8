#include "fetch/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"
#include "fetch/digest.h"

enum { KEY_DIGITS = 32 };

const char *cache_directory(Arena *arena) {
    const char *own = getenv("TARE_CACHE"), *shared = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    return path_absolute(arena, own && *own         ? own
                                : shared && *shared ? path_join(arena, shared, "tare")
                                                    : path_join(arena, home && *home ? home : ".", ".cache/tare"));
}

const char *cache_path(Arena *arena, const char *sort, const char *description) {
    return path_join(arena, cache_directory(arena),
                     arena_format(arena, "%s/%.*s", sort, KEY_DIGITS, digest_text(arena, "sha256", description)));
}

static bool take(int descriptor, int command, short type) {
    /* Any other failure is a file system without locks. */
    return TEMP_FAILURE_RETRY(fcntl(descriptor, command, &(struct flock){.l_type = type})) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

/* Both files stand beside the entry, so that removing it never leaves two runs with different locks. */
static int open_beside(const char *path, const char *ending, Arena *arena) {
    return open(arena_format(arena, "%s.%s", path, ending), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
}

void cache_unlock(CacheEntry *entry) {
    if (entry->lock >= 0) close(entry->lock);
    entry->lock = -1;
}

static void release(void *thing) {
    CacheEntry *entry = thing;
    cache_unlock(entry);
    if (entry->use >= 0) close(entry->use);
}

CacheEntry *cache_lock(Arena *arena, const char *path, const char *name, Error *error) {
    CacheEntry *entry = arena_allocate(arena, sizeof *entry);
    bool ok = directory_make(path_directory(arena, path), error);
    *entry = (CacheEntry){path, open_beside(path, "lock", arena), open_beside(path, "use", arena)};
    if (ok && (entry->lock < 0 || entry->use < 0))
        ok = fail_system(error, "cannot write to %s: %m", path_directory(arena, path));
    arena_defer(arena, release, entry);
    if (ok && !take(entry->lock, F_OFD_SETLK, F_WRLCK)) {
        message("tare: waiting for another run that is fetching %s", name);
        take(entry->lock, F_OFD_SETLKW, F_WRLCK);
    }
    /* This lock is the process's, so that a run which names an entry twice does not take itself for another. */
    if (ok && take(entry->use, F_SETLKW, F_RDLCK)) futimens(entry->use, NULL);
    if (ok && directory_make(path, error)) return entry;
    error_hint(error, "TARE_CACHE names another folder");
    return NULL;
}

bool cache_is_shared(const CacheEntry *entry) {
    struct flock other = {.l_type = F_WRLCK};
    return fcntl(entry->use, F_GETLK, &other) == 0 && other.l_type != F_UNLCK;
}

typedef struct {
    const char *path;
    int64_t used;
    double bytes;
} Candidate;

static int by_use(const void *left, const void *right) {
    int64_t first = ((const Candidate *)left)->used, second = ((const Candidate *)right)->used;
    return (first > second) - (first < second);
}

double cache_trim(int64_t before, double max_bytes, bool is_dry, Value *removed) {
    Arena *arena = removed->arena;
    Candidate *all = NULL;
    size_t count = 0;
    double total = 0, freed = 0;
    for (const char *const *sort = (const char *const[]){"data", "repos", NULL}; *sort; sort++) {
        const char *folder = path_join(arena, cache_directory(arena), *sort);
        const Value *names = directory_list(arena, folder);
        for (size_t i = 0; i < value_count(names); i++) {
            const char *path = path_join(arena, folder, value_at(names, i)->text);
            struct stat use;
            if (value_at(names, i)->length != KEY_DIGITS || stat(arena_format(arena, "%s.use", path), &use) != 0)
                continue; /* not tare's */
            *ARENA_APPEND(arena, all, count) = (Candidate){
                path, (int64_t)use.st_mtim.tv_sec * 1000000 + use.st_mtim.tv_nsec / 1000, directory_bytes(path)};
            total += all[count - 1].bytes;
        }
    }
    if (count) qsort(all, count, sizeof *all, by_use);
    for (size_t i = 0; i < count && (all[i].used < before || total - freed > max_bytes); i++) {
        CacheEntry entry = {all[i].path, open_beside(all[i].path, "lock", arena),
                            open_beside(all[i].path, "use", arena)};
        if (entry.lock >= 0 && take(entry.lock, F_OFD_SETLK, F_WRLCK) && !cache_is_shared(&entry) &&
            (is_dry || directory_remove(entry.directory))) {
            value_push_text(removed, entry.directory);
            freed += all[i].bytes;
        }
        release(&entry);
    }
    return freed;
}
