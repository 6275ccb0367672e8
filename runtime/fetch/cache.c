#include "fetch/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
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

static int open_beside(const char *path, const char *ending, Arena *arena) {
    return open(arena_format(arena, "%s.%s", path, ending), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
}

/* `gc` removes a lock's file while it holds the lock. Whoever was waiting then has a lock that nobody else can see. */
static bool is_removed(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_nlink == 0 : errno == ESTALE;
}

static int wait_for_lock(const char *path, const char *name, Arena *arena) {
    for (;;) {
        int lock = open_beside(path, "lock", arena);
        if (lock >= 0 && !take(lock, F_OFD_SETLK, F_WRLCK)) {
            message("tare: waiting for another run that is fetching %s", name);
            take(lock, F_OFD_SETLKW, F_WRLCK);
        }
        if (lock < 0 || !is_removed(lock)) return lock;
        close(lock);
    }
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
    entry->directory = path;
    entry->lock = wait_for_lock(path, name, arena);
    entry->use = open_beside(path, "use", arena);
    if (ok && (entry->lock < 0 || entry->use < 0))
        ok = fail_system(error, "cannot write to %s: %m", path_directory(arena, path));
    arena_defer(arena, release, entry);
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

/* False if a run is using the entry. */
static bool remove_entry(const char *path, bool is_dry, Arena *arena) {
    CacheEntry entry = {path, open_beside(path, "lock", arena), -1};
    bool is_held = entry.lock >= 0 && take(entry.lock, F_OFD_SETLK, F_WRLCK) && !is_removed(entry.lock);
    if (is_held) entry.use = open_beside(path, "use", arena);
    bool is_gone = is_held && !cache_is_shared(&entry) && (is_dry || directory_remove(path));
    if (is_gone && !is_dry) {
        unlink(arena_format(arena, "%s.use", path));
        unlink(arena_format(arena, "%s.lock", path));
    }
    release(&entry);
    return is_gone;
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
            const char *name = value_at(names, i)->text;
            if (strlen(name) != KEY_DIGITS + strlen(".use") || !text_ends(name, ".use")) continue;
            const char *path = path_join(arena, folder, arena_bytes(arena, name, KEY_DIGITS));
            struct stat use;
            if (stat(path_join(arena, folder, name), &use) != 0) continue;
            *ARENA_APPEND(arena, all, count) = (Candidate){
                path, (int64_t)use.st_mtim.tv_sec * 1000000 + use.st_mtim.tv_nsec / 1000, directory_bytes(path)};
            total += all[count - 1].bytes;
        }
    }
    if (count) qsort(all, count, sizeof *all, by_use);
    for (size_t i = 0; i < count && (all[i].used < before || total - freed > max_bytes); i++) {
        bool had_folder = file_is_directory(all[i].path);
        if (!remove_entry(all[i].path, is_dry, arena) || !had_folder) continue;
        value_push_text(removed, all[i].path);
        freed += all[i].bytes;
    }
    return freed;
}
