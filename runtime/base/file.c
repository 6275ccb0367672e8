#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { READ_BYTES = 64 * 1024 };

bool write_all(int descriptor, const void *bytes, size_t length) {
    for (const char *next = bytes; length;) {
        ssize_t written = write(descriptor, next, length);
        if (written < 0 && errno == EAGAIN) poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
        else if (written < 0 && errno != EINTR) return false;
        if (written < 0) continue;
        next += written;
        length -= (size_t)written;
    }
    return true;
}

bool write_stream(int descriptor, const void *bytes, size_t length, Error *error) {
    if (write_all(descriptor, bytes, length) || errno == EPIPE) return true;
    return fail_system(error, "cannot write to standard %s: %m", descriptor == STDOUT_FILENO ? "output" : "error");
}

/* Reads to the end, or until `out` is longer than `max_length`. */
static bool read_rest(int descriptor, size_t max_length, Buffer *out) {
    buffer_add_text(out, "");
    while (out->length <= max_length) {
        ssize_t got = read(descriptor, buffer_reserve(out, READ_BYTES), READ_BYTES);
        if (got > 0) buffer_cut(out, out->length + (size_t)got);
        else if (got == 0 || errno != EINTR) return got == 0;
    }
    return true;
}

bool file_read(const char *path, size_t max_bytes, Buffer *out, Error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fail_input(error, "cannot read %s: %m", path);
    struct stat status;
    size_t start = out->length;
    bool too_large = fstat(descriptor, &status) == 0 && (uint64_t)status.st_size > max_bytes;
    bool ok =
        too_large || read_rest(descriptor, start + max_bytes, out) || fail_input(error, "cannot read %s: %m", path);
    close(descriptor);
    if (too_large || out->length - start > max_bytes)
        return fail_input(error, "%s is larger than the limit of %zu MiB", path, max_bytes >> 20);
    return ok;
}

void file_read_end(const char *path, int64_t offset, size_t max_bytes, Buffer *out) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return;
    int64_t start = lseek(descriptor, 0, SEEK_END) - (int64_t)max_bytes;
    if (lseek(descriptor, start > offset ? start : offset, SEEK_SET) >= 0)
        read_rest(descriptor, out->length + max_bytes, out);
    close(descriptor);
}

/* A full disk or quota may show only when the file is closed. */
static bool write_and_close(int descriptor, const void *bytes, size_t length) {
    if (descriptor < 0) return false;
    bool ok = write_all(descriptor, bytes, length);
    int cause = errno;
    if (close(descriptor) != 0) return false;
    errno = cause;
    return ok;
}

static bool write_in_place(const char *path, int flags, const void *bytes, size_t length, Error *error) {
    return write_and_close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666), bytes, length) ||
           fail_system(error, "cannot write %s: %m", path);
}

bool file_append(const char *path, const void *bytes, size_t length, Error *error) {
    return write_in_place(path, O_APPEND, bytes, length, error);
}

bool file_append_file(const char *path, const char *source, int64_t offset, Error *error) {
    int descriptor = open(source, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return true;
    char piece[READ_BYTES];
    bool ok = true;
    for (ssize_t got; ok && (got = pread(descriptor, piece, sizeof piece, offset)) > 0; offset += got)
        ok = file_append(path, piece, (size_t)got, error);
    close(descriptor);
    return ok;
}

struct FileWriter {
    const char *path;
    const char *beside; /* the file that will take its place, or NULL if it is written itself */
    int descriptor;
    bool is_stream; /* tare's own standard output or error */
};

static void abandon(void *thing) {
    FileWriter *writer = thing;
    if (writer->descriptor >= 0 && !writer->is_stream) close(writer->descriptor);
    if (writer->beside) unlink(writer->beside);
}

static bool open_in_place(FileWriter *writer, int flags, Error *error) {
    writer->descriptor = open(writer->path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
    return writer->descriptor >= 0 || fail_system(error, "cannot write %s: %m", writer->path);
}

static bool open_replacement(FileWriter *writer, const struct stat *old, Arena *arena, Error *error) {
    static atomic_uint count;
    const char *directory = path_directory(arena, writer->path);
    const char *beside = arena_format(arena, "%s/.tare-%d-%u.part", directory, getpid(), count++);
    if (!directory_make(directory, error)) return false;
    unlink(beside);
    writer->descriptor = open(beside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    /* A file may be writable where its folder is not. */
    if (writer->descriptor < 0 && old && errno == EACCES) return open_in_place(writer, O_TRUNC, error);
    if (writer->descriptor < 0) return fail_system(error, "cannot write %s: %m", writer->path);
    writer->beside = beside;
    if (old) fchmod(writer->descriptor, old->st_mode & 07777);
    return true;
}

static bool is_open_as(int descriptor, const struct stat *file) {
    struct stat stream;
    return fstat(descriptor, &stream) == 0 && stream.st_dev == file->st_dev && stream.st_ino == file->st_ino;
}

static bool open_writer(FileWriter *writer, Arena *arena, Error *error) {
    const char *path = writer->path;
    struct stat status;
    if (lstat(path, &status) != 0) return open_replacement(writer, NULL, arena, error);
    if (stat(path, &status) != 0) return open_in_place(writer, O_TRUNC, error); /* a dangling link */
    /* Opening /dev/stdout afresh would write over what a redirected stream already holds. */
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (!is_open_as(stream, &status)) continue;
        writer->descriptor = stream;
        writer->is_stream = true;
        return true;
    }
    if (text_starts(path, "/dev/fd/") || text_starts(path, "/proc/")) return open_in_place(writer, O_APPEND, error);
    char target[PATH_MAX];
    if (!S_ISREG(status.st_mode) || status.st_nlink != 1 || access(path, W_OK) != 0 || !realpath(path, target))
        return open_in_place(writer, O_TRUNC, error);
    writer->path = arena_text(arena, target);
    return open_replacement(writer, &status, arena, error);
}

FileWriter *file_writer_open(Arena *arena, const char *path, Error *error) {
    FileWriter *writer = arena_allocate(arena, sizeof *writer);
    *writer = (FileWriter){.path = arena_text(arena, path), .descriptor = -1};
    arena_defer(arena, abandon, writer);
    return open_writer(writer, arena, error) ? writer : NULL;
}

bool file_writer_add(FileWriter *writer, const void *bytes, size_t length, Error *error) {
    if (writer->is_stream) return write_stream(writer->descriptor, bytes, length, error);
    return write_all(writer->descriptor, bytes, length) || fail_system(error, "cannot write %s: %m", writer->path);
}

bool file_writer_finish(FileWriter *writer, Error *error) {
    if (writer->is_stream) return true;
    bool is_closed = close(writer->descriptor) == 0;
    writer->descriptor = -1;
    if (is_closed && (!writer->beside || rename(writer->beside, writer->path) == 0)) return true;
    if (!is_closed || (errno != EACCES && errno != EBUSY))
        return fail_system(error, "cannot write %s: %m", writer->path);
    /* The file is a mount point of its own, and cannot be replaced. */
    return write_in_place(writer->path, O_TRUNC, "", 0, error) &&
           file_append_file(writer->path, writer->beside, 0, error);
}

bool file_write(const char *path, const void *bytes, size_t length, Error *error) {
    Arena *arena = arena_new();
    FileWriter *writer = file_writer_open(arena, path, error);
    bool ok = writer && file_writer_add(writer, bytes, length, error) && file_writer_finish(writer, error);
    arena_free(arena);
    return ok;
}

int64_t file_size(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

int64_t file_length(const char *path) {
    int64_t size = file_size(path);
    return size < 0 ? 0 : size;
}

bool file_is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool directory_make(const char *path, Error *error) {
    if (file_is_directory(path)) return true;
    Arena *arena = arena_new();
    const char *parent = path_directory(arena, path);
    bool ok = !strcmp(parent, path) || directory_make(parent, error);
    if (ok && mkdir(path, 0777) != 0 && !(errno == EEXIST && file_is_directory(path)))
        ok = fail_system(error, "cannot make the folder %s: %m", path);
    arena_free(arena);
    return ok;
}

static int by_name(const struct dirent **left, const struct dirent **right) {
    return strverscmp((*left)->d_name, (*right)->d_name);
}
static int is_real(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

Value *directory_list(Arena *arena, const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_real, by_name);
    if (count < 0) return NULL;
    Value *names = value_list(arena);
    for (int i = 0; i < count; i++) {
        value_push_text(names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

void directory_list_files(const char *path, Value *paths) {
    const Value *names = directory_list(paths->arena, path);
    for (size_t i = 0; i < value_count(names); i++) {
        const char *child = path_join(paths->arena, path, value_at(names, i)->text);
        struct stat status;
        if (lstat(child, &status) == 0 && S_ISDIR(status.st_mode)) directory_list_files(child, paths);
        else value_push_text(paths, child);
    }
}

double directory_bytes(const char *path) {
    Value *files = value_list(arena_new());
    directory_list_files(path, files);
    double bytes = 0;
    struct stat status;
    for (size_t i = 0; i < files->length; i++)
        bytes += lstat(value_at(files, i)->text, &status) == 0 ? (double)status.st_size : 0;
    arena_free(files->arena);
    return bytes;
}

bool directory_remove(const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0) return errno == ENOENT;
    if (!S_ISDIR(status.st_mode)) return unlink(path) == 0;
    chmod(path, status.st_mode | S_IRWXU);
    Arena *arena = arena_new();
    const Value *names = directory_list(arena, path);
    for (size_t i = 0; i < value_count(names); i++) directory_remove(path_join(arena, path, value_at(names, i)->text));
    arena_free(arena);
    return rmdir(path) == 0;
}

char *path_join(Arena *arena, const char *directory, const char *path) {
    if (*path == '/' || !strcmp(directory, ".")) return arena_text(arena, path);
    while (text_starts(path, "./")) path += 1 + strspn(path + 1, "/");
    if (!*path || !strcmp(path, ".")) return arena_text(arena, directory);
    return arena_format(arena, "%s%s%s", directory, text_ends(directory, "/") ? "" : "/", path);
}

char *path_absolute(Arena *arena, const char *path) {
    char directory[PATH_MAX];
    return path_join(arena, getcwd(directory, sizeof directory) ? directory : ".", path);
}

char *path_directory(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? arena_bytes(arena, path, slash == path ? 1 : (size_t)(slash - path)) : arena_text(arena, ".");
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_stem(Arena *arena, const char *path) {
    const char *name = path_name(path), *dot = strrchr(name, '.');
    return arena_bytes(arena, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}
