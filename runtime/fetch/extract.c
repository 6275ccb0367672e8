#include "fetch/extract.h"

#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/text.h"

/* The number of folders that a path goes down through, or -1 if it is absolute or ever goes up. */
static int depth_of(const char *path) {
    int depth = 0;
    if (*path == '/') return -1;
    for (const char *at = path; *at; at += strspn(at, "/")) {
        size_t length = strcspn(at, "/");
        if (length == 2 && text_starts(at, "..")) return -1;
        depth += length != 1 || *at != '.';
        at += length;
    }
    return depth;
}

/* `..` after another link could go anywhere, so a target may go up only at its start, through the link's real folders.
 */
static bool link_stays_inside(const char *name, const char *target) {
    int room = depth_of(name) - 1;
    for (; text_starts(target, "../") || !strcmp(target, ".."); room--) target += 2 + strspn(target + 2, "/");
    return room >= 0 && depth_of(target) >= 0;
}

static bool place_entry(struct archive_entry *entry, const char *name, const char *root, LinkRule links, Arena *arena,
                        Error *error) {
    if (!name) return fail_system(error, "a member's name is not readable as UTF-8");
    const char *hard = archive_entry_hardlink(entry), *soft = archive_entry_symlink(entry);
    unsigned type = archive_entry_filetype(entry);
    bool is_refused_link =
        type == AE_IFLNK && (hard || !soft || (links == LINKS_INSIDE && !link_stays_inside(name, soft)));
    if (depth_of(name) < 0 || (hard && depth_of(hard) < 0) || is_refused_link)
        return fail_system(error, "its member \"%s\" leads outside its folder", name);
    if (!hard && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
        return fail_system(error, "its member \"%s\" is no file, folder or link", name);
    if (hard) archive_entry_copy_hardlink(entry, path_join(arena, root, hard));
    archive_entry_copy_pathname(entry, path_join(arena, root, name));
    archive_entry_set_perm(entry, (archive_entry_perm(entry) & 0755) | (type == AE_IFDIR ? 0700 : 0600));
    return true;
}

static bool fail_with(struct archive *archive, Error *error) {
    return fail_system(error, "%s",
                       archive_error_string(archive) ? archive_error_string(archive) : "it is damaged or cut short");
}

static bool copy_entry(struct archive *reader, struct archive *writer, struct archive_entry *entry, double *room,
                       Error *error) {
    if (archive_write_header(writer, entry) != ARCHIVE_OK) return fail_with(writer, error);
    const void *bytes;
    size_t length;
    la_int64_t offset;
    for (int status; (status = archive_read_data_block(reader, &bytes, &length, &offset)) != ARCHIVE_EOF;) {
        if (status != ARCHIVE_OK) return fail_with(reader, error);
        if ((*room -= (double)length) < 0) return fail_system(error, "unpacked, it would fill the disk");
        if (archive_write_data_block(writer, bytes, length, offset) != ARCHIVE_OK) return fail_with(writer, error);
    }
    return archive_write_finish_entry(writer) == ARCHIVE_OK || fail_with(writer, error);
}

/* Links are made after all else, so that nothing can be written through one. */
typedef struct {
    Arena *arena;
    struct archive_entry **entries;
    size_t count;
    Value *is_wanted; /* by a link's path: false once a later file has taken its place */
} HeldLinks;

static void free_entry(void *entry) { archive_entry_free(entry); }

static void hold_link(HeldLinks *held, struct archive_entry *entry) {
    struct archive_entry *copy = archive_entry_clone(entry);
    arena_defer(held->arena, free_entry, copy);
    *ARENA_APPEND(held->arena, held->entries, held->count) = copy;
    value_put(held->is_wanted, archive_entry_pathname(copy), value_flag(held->arena, true));
}

/* Of two members with one name, the later counts, as in an archive that was added to. */
static void drop_replaced_link(HeldLinks *held, struct archive_entry *entry) {
    const char *path = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) != AE_IFDIR && value_get(held->is_wanted, path))
        value_put(held->is_wanted, path, value_flag(held->arena, false));
}

static bool make_links(const HeldLinks *held, struct archive *writer, const char *root, Error *error) {
    for (size_t i = 0; i < held->count; i++) {
        const char *path = archive_entry_pathname(held->entries[i]);
        if (!value_get_flag(held->is_wanted, path, true)) continue;
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            return fail_system(error, "its member \"%s\" is both a link and a folder, so it may lead outside",
                               path + strlen(root) + 1);
        if (archive_write_header(writer, held->entries[i]) != ARCHIVE_OK) return fail_with(writer, error);
    }
    return true;
}

bool extract(const char *archive_path, const char *directory, LinkRule links, Error *error) {
    char root[PATH_MAX]; /* without links, since libarchive is told to write through none */
    struct statvfs disk;
    if (!directory_make(directory, error)) return false;
    if (!realpath(directory, root) || statvfs(root, &disk) != 0)
        return fail_system(error, "cannot use %s: %m", directory);
    double room = disk.f_blocks ? 0.98 * (double)disk.f_bavail * (double)disk.f_frsize : 1e18;
    struct archive *reader = archive_read_new(), *writer = archive_write_disk_new();
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_format_tar(reader);
    archive_read_support_format_zip(reader);
    archive_read_support_format_7zip(reader);
    archive_read_support_format_raw(reader);
    archive_write_disk_set_options(writer, ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                                               ARCHIVE_EXTRACT_SECURE_SYMLINKS);
    Arena *arena = arena_new();
    HeldLinks held = {.arena = arena_new()};
    held.is_wanted = value_map(held.arena);
    bool ok = archive_read_open_filename(reader, archive_path, 1 << 16) == ARCHIVE_OK || fail_with(reader, error);
    struct archive_entry *entry;
    for (int status; ok && (status = archive_read_next_header(reader, &entry)) != ARCHIVE_EOF; arena_reset(arena)) {
        bool is_lone = archive_format(reader) == ARCHIVE_FORMAT_RAW;
        if (status < ARCHIVE_WARN) ok = fail_with(reader, error);
        else if (is_lone && archive_filter_count(reader) < 2) ok = fail_system(error, "it is no archive");
        if (!ok) break;
        const char *name = is_lone ? path_stem(arena, archive_path) : arena_text(arena, archive_entry_pathname(entry));
        ok = place_entry(entry, name, root, links, arena, error);
        if (!ok) break;
        if (archive_entry_filetype(entry) == AE_IFLNK) {
            hold_link(&held, entry);
        } else {
            drop_replaced_link(&held, entry);
            ok = copy_entry(reader, writer, entry, &room, error);
        }
    }
    ok = ok && make_links(&held, writer, root, error);
    ok = ok && (archive_write_close(writer) == ARCHIVE_OK || fail_with(writer, error));
    archive_read_free(reader);
    archive_write_free(writer);
    arena_free(held.arena);
    arena_free(arena);
    return ok;
}
