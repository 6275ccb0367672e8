#include "fetch/working_tree.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "fetch/git.h"

static bool copy_link(const char *from, const char *to, Error *error) {
    char target[PATH_MAX] = "";
    if (readlink(from, target, sizeof target - 1) < 0) return fail_system(error, "cannot read %s: %m", from);
    return symlink(target, to) == 0 || fail_system(error, "cannot write %s: %m", to);
}

static bool copy_file(const char *from, const char *to, mode_t mode, Error *error) {
    if (!file_append(to, "", 0, error) || !file_append_file(to, from, 0, error)) return false;
    return chmod(to, mode & ACCESSPERMS) == 0 || fail_system(error, "cannot write %s: %m", to);
}

/* git lists a file that was deleted, and a repository within this one as a folder. */
static bool copy_entry(Arena *arena, const char *from, const char *to, Error *error) {
    struct stat status;
    if (lstat(from, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR || fail_system(error, "cannot read %s: %m", from);
    if (S_ISDIR(status.st_mode))
        return file_size(path_join(arena, from, ".git")) < 0 || working_tree_copy(from, to, error);
    if (!directory_make(path_directory(arena, to), error)) return false;
    if (S_ISLNK(status.st_mode)) return copy_link(from, to, error);
    return !S_ISREG(status.st_mode) || copy_file(from, to, status.st_mode, error);
}

bool working_tree_copy(const char *top, const char *destination, Error *error) {
    Arena *arena = arena_new(), *scratch = arena_new();
    /* The cache may lie inside the tree, and must not be copied into itself. */
    const char *cache = arena_format(arena, "%s/", cache_directory(arena));
    const char *name = GIT(arena, top, error, "ls-files", "-z", "--cached", "--others", "--exclude-standard");
    bool ok = name != NULL;
    /* A file with a conflict is listed once for each of its stages. */
    for (const char *last = ""; ok && *name; last = name, name += strlen(name) + 1) {
        const char *from = path_join(scratch, top, name);
        if (!text_equal(name, last) && !text_starts(from, cache))
            ok = copy_entry(scratch, from, path_join(scratch, destination, name), error);
        arena_reset(scratch);
    }
    arena_free(scratch);
    arena_free(arena);
    return ok;
}
