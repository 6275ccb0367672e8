#include "import/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "fetch/extract.h"
#include "store/copy.h"

#define TOP_FOLDER "tare-runs"
#define FIRST_MEMBER TOP_FOLDER "/tare.db"

static void remove_folder(void *path) { directory_remove(path); }

/* It is removed when the arena is freed. NULL on failure. */
static const char *make_scratch_folder(Arena *arena, const char *parent, Error *error) {
    char *path = path_join(arena, parent, ".tare-archive-XXXXXX");
    if (!mkdtemp(path)) {
        fail_system(error, "cannot write in %s: %m", parent);
        return NULL;
    }
    arena_defer(arena, remove_folder, path);
    return path;
}

static bool fail_writing(struct archive *writer, Error *error) {
    return fail_system(error, "cannot write the archive: %s", archive_error_string(writer));
}

static bool add_content(struct archive *writer, const char *path, Error *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    char piece[64 * 1024];
    ssize_t length = -1;
    bool ok = true;
    while (ok && file >= 0 && (length = read(file, piece, sizeof piece)) > 0) {
        if (interrupt_signal()) ok = fail_system(error, "interrupted");
        else ok = archive_write_data(writer, piece, (size_t)length) >= 0 || fail_writing(writer, error);
    }
    if (length < 0) ok = fail_system(error, "cannot read %s: %m", path);
    if (file >= 0) close(file);
    return ok;
}

/* A link could lead anywhere on the machine that unpacks it. */
static bool add_file(struct archive *writer, const char *path, const char *name, Error *error) {
    struct stat status;
    if (lstat(path, &status) != 0) return fail_system(error, "cannot read %s: %m", path);
    if (!S_ISREG(status.st_mode)) {
        message("tare: warning: %s is left out, since it is no plain file", path);
        return true;
    }
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_stat(entry, &status);
    archive_entry_copy_pathname(entry, name);
    bool ok = archive_write_header(writer, entry) >= ARCHIVE_WARN || fail_writing(writer, error);
    archive_entry_free(entry);
    return ok && add_content(writer, path, error);
}

static bool add_run_folder(struct archive *writer, Store *store, const Run *run, Error *error) {
    Arena *arena = arena_new();
    const char *folder = store_run_directory(store, run, arena);
    Value *paths = value_list(arena);
    directory_list_files(folder, paths);
    bool ok = true;
    for (size_t i = 0; ok && i < paths->length; i++) {
        const char *path = value_at(paths, i)->text;
        ok =
            add_file(writer, path, arena_format(arena, TOP_FOLDER "/runs/%s%s", run->id, path + strlen(folder)), error);
    }
    arena_free(arena);
    return ok;
}

static bool write_database(Store *store, const Run *runs, size_t count, const char *folder, Error *error) {
    Store *copy = store_open(folder, true, error);
    bool ok = copy != NULL;
    for (size_t i = 0; ok && i < count; i++) ok = store_copy_run(store, &runs[i], copy, error);
    store_close(copy);
    return ok;
}

static bool choose_compression(struct archive *writer, const char *path, Error *error) {
    archive_write_set_format_gnutar(writer);
    if (text_ends(path, ".tar")) return true;
    if (text_ends(path, ".tar.zst")) return !archive_write_add_filter_zstd(writer) || fail_writing(writer, error);
    if (text_ends(path, ".tar.xz")) return !archive_write_add_filter_xz(writer) || fail_writing(writer, error);
    if (text_ends(path, ".tar.gz") || text_ends(path, ".tgz"))
        return !archive_write_add_filter_gzip(writer) || fail_writing(writer, error);
    return fail_input(error, "the archive's name must end in .tar.zst, .tar.gz, .tar.xz or .tar, but is \"%s\"", path);
}

static bool write_archive(struct archive *writer, Store *store, const Run *runs, size_t count, const char *path,
                          Arena *arena, Error *error) {
    if (!choose_compression(writer, path, error)) return false;
    const char *folder = make_scratch_folder(arena, path_directory(arena, path), error);
    if (!folder || !write_database(store, runs, count, folder, error)) return false;
    const char *unfinished = path_join(arena, folder, "archive");
    if (archive_write_open_filename(writer, unfinished) != ARCHIVE_OK) return fail_writing(writer, error);
    if (!add_file(writer, path_join(arena, folder, "tare.db"), FIRST_MEMBER, error)) return false;
    for (size_t i = 0; i < count; i++)
        if (!add_run_folder(writer, store, &runs[i], error)) return false;
    if (archive_write_close(writer) != ARCHIVE_OK) return fail_writing(writer, error);
    return rename(unfinished, path) == 0 || fail_system(error, "cannot write %s: %m", path);
}

bool runs_archive_write(Store *store, const Run *runs, size_t count, const char *path, Error *error) {
    Arena *arena = arena_new();
    struct archive *writer = archive_write_new();
    bool ok = write_archive(writer, store, runs, count, path, arena, error);
    archive_write_free(writer);
    arena_free(arena);
    return ok;
}

bool is_runs_archive(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false; /* A pipe can be read only once. */
    struct archive *reader = archive_read_new();
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_format_tar(reader);
    struct archive_entry *entry;
    bool is_ours = archive_read_open_filename(reader, path, 1 << 16) == ARCHIVE_OK &&
                   archive_read_next_header(reader, &entry) == ARCHIVE_OK &&
                   text_equal(archive_entry_pathname(entry), FIRST_MEMBER);
    archive_read_free(reader);
    return is_ours;
}

/* A run that was resumed after an earlier export has gained trials, and its newer copy takes the older one's place. */
static bool is_wanted(Store *source, const Run *run, Store *store, Arena *arena, bool *wanted, Error *error) {
    bool is_known;
    if (!store_has_run(store, run->id, &is_known, error)) return false;
    *wanted = !is_known;
    if (!is_known) return true;
    Run own;
    int64_t own_trials, their_trials;
    if (!store_find_run(store, run->id, NULL, arena, &own, error) ||
        !store_count_trials(store, run->id, &own_trials, error) ||
        !store_count_trials(source, run->id, &their_trials, error))
        return false;
    *wanted = !store_run_is_live(store, &own, arena) && their_trials > own_trials;
    return true;
}

static bool move_folder(const char *from, const char *to, Arena *arena, Error *error) {
    if (!file_is_directory(from)) return true;
    directory_remove(to);
    if (!directory_make(path_directory(arena, to), error)) return false;
    return rename(from, to) == 0 || fail_system(error, "cannot write %s: %m", to);
}

static bool take_run(Store *source, const Run *run, Store *store, Arena *arena, ArchiveTally *tally, Error *error) {
    if (!run_id_is_valid(run->id)) return fail_input(error, "one of its runs has an id that tare does not make");
    bool wanted = false;
    bool ok = store_begin(store, error) && is_wanted(source, run, store, arena, &wanted, error);
    if (ok && wanted)
        ok = store_remove_run(store, run, error) && store_copy_run(source, run, store, error) &&
             move_folder(store_run_directory(source, run, arena), store_run_directory(store, run, arena), arena, error);
    if (!store_end(store, ok, error)) return false;
    if (wanted) tally->stored_count++;
    else tally->known_count++;
    return true;
}

bool runs_archive_read(const char *path, Store *store, Arena *arena, ArchiveTally *tally, Error *error) {
    Arena *scratch = arena_new();
    const char *folder = make_scratch_folder(scratch, store_workspace(store), error);
    Store *source = NULL;
    if (folder && extract(path, folder, LINKS_INSIDE, error))
        source = store_open(path_join(scratch, folder, TOP_FOLDER), false, error);
    Run *runs = NULL;
    size_t count = 0;
    RunSelection all = {.since = INT64_MIN, .takes_joined_shards = true};
    bool ok = source && store_read_runs(source, all, scratch, &runs, &count, error);
    if (!ok && folder) error->exit_code = EXIT_INPUT;
    for (size_t i = 0; ok && i < count; i++) {
        ok = take_run(source, &runs[i], store, scratch, tally, error);
        if (ok) tally->last_id = arena_text(arena, runs[i].id);
    }
    store_close(source);
    arena_free(scratch);
    return ok || error_prefix(error, "%s: ", path);
}
