#include "import/files.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/names.h"
#include "base/text.h"

static const char *path_below(Arena *arena, const char *path, const char *root) {
    if (!root) return path_name(path);
    const char *folder = path_absolute(arena, root), *whole = path_absolute(arena, path);
    if (!text_ends(folder, "/")) folder = arena_format(arena, "%s/", folder);
    return text_starts(whole, folder) ? whole + strlen(folder) : path_name(path);
}

static const char *title_of(Arena *arena, const char *path, const char *root) {
    static const char *const compressed[] = {".gz", ".xz", ".zst", ".bz2", NULL};
    if (text_equal(path, "-")) return "input";
    const char *below = path_below(arena, path, root), *name = path_name(below);
    int folder_length = (int)(name - below);
    const char *ending = strrchr(name, '.');
    for (const char *const *known = compressed; ending && *known; known++)
        if (strcasecmp(ending, *known) == 0) name = path_stem(arena, name);
    return arena_format(arena, "%.*s%s", folder_length, below, path_stem(arena, name));
}

static bool is_hidden(const char *path) { return *path == '.' || strstr(path, "/."); }

static void add_file(Arena *arena, ImportFiles *files, Names seen, const char *path, const char *root) {
    if (names_add(seen, path_absolute(arena, path)) < files->count) return;
    *ARENA_APPEND(arena, files->items, files->count) = (ImportFile){path, title_of(arena, path, root)};
}

static void add_folder(Arena *arena, ImportFiles *files, Names seen, const char *folder, const char *root) {
    Value *paths = value_list(arena);
    directory_list_files(folder, paths);
    /* An empty folder is listed itself, so that opening it says what is wrong. */
    if (!paths->length) add_file(arena, files, seen, folder, root);
    for (size_t i = 0; i < paths->length; i++) {
        const char *path = value_at(paths, i)->text;
        if (!is_hidden(path_below(arena, path, folder))) add_file(arena, files, seen, path, root ? root : folder);
    }
}

ImportFiles import_list_files(Arena *arena, const Value *paths, const char *root) {
    ImportFiles files = {0};
    Names seen = names_new(arena);
    for (size_t i = 0; i < value_count(paths); i++) {
        const char *path = value_at(paths, i)->text;
        if (file_is_directory(path)) add_folder(arena, &files, seen, path, root);
        else add_file(arena, &files, seen, path, root);
    }
    Value *uses = value_map(arena);
    for (size_t i = 0; i < files.count; i++)
        value_put_number(uses, files.items[i].title, value_get_number(uses, files.items[i].title, 0) + 1);
    for (size_t i = 0; i < files.count; i++)
        if (value_get_number(uses, files.items[i].title, 0) > 1) files.items[i].title = files.items[i].path;
    return files;
}

static void close_file(void *file) { fclose(file); }

static bool copy_stream(FILE *source, FILE *copy) {
    char piece[64 * 1024];
    for (size_t got; (got = fread(piece, 1, sizeof piece, source));)
        if (!write_all(fileno(copy), piece, got)) return false;
    return !ferror(source);
}

static bool copy_pipe(Arena *arena, Part *part, Error *error) {
    FILE *source = text_equal(part->path, "-") ? stdin : fopen(part->path, "re");
    if (source && source != stdin) arena_defer(arena, close_file, source);
    FILE *copy = source ? tmpfile() : NULL;
    if (copy) arena_defer(arena, close_file, copy);
    if (!copy || !copy_stream(source, copy)) return fail_input(error, "cannot read %s: %m", part->path);
    part->path = arena_format(arena, "/proc/self/fd/%d", fileno(copy));
    return true;
}

bool import_open_file(Arena *arena, const char *path, Part *part, Error *error) {
    *part = (Part){.path = path, .name = path};
    if (file_is_directory(path)) return fail_input(error, "the folder %s holds no file", path);
    struct stat status;
    bool is_pipe = text_equal(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
    return !is_pipe || copy_pipe(arena, part, error);
}
