#include "fetch/digest.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static EVP_MD_CTX *begin(const char *kind) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_DigestInit(context, strcmp(kind, "md5") ? EVP_sha256() : EVP_md5());
    return context;
}

char *digest_spell(Arena *arena, const unsigned char *bytes, size_t length) {
    Buffer text = {0};
    for (size_t i = 0; i < length; i++) buffer_format(&text, "%02x", bytes[i]);
    return buffer_finish(&text, arena);
}

static char *finish(EVP_MD_CTX *context, Arena *arena) {
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    EVP_DigestFinal(context, bytes, &length);
    EVP_MD_CTX_free(context);
    return digest_spell(arena, bytes, length);
}

static void add_text(EVP_MD_CTX *context, const char *text) { EVP_DigestUpdate(context, text, strlen(text)); }

char *digest_text(Arena *arena, const char *kind, const char *text) {
    EVP_MD_CTX *context = begin(kind);
    add_text(context, text);
    return finish(context, arena);
}

static bool add_file(EVP_MD_CTX *context, const char *path, Error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    char piece[128 * 1024];
    ssize_t got = -1;
    while (descriptor >= 0 && (got = read(descriptor, piece, sizeof piece)) > 0)
        EVP_DigestUpdate(context, piece, (size_t)got);
    if (got) fail_system(error, "cannot read %s: %m", path);
    if (descriptor >= 0) close(descriptor);
    return !got;
}

char *digest_path(Arena *arena, const char *kind, const char *path, Error *error) {
    EVP_MD_CTX *context = begin(kind);
    Value *files = value_list(arena_new());
    directory_list_files(path, files);
    bool ok = file_is_directory(path) || add_file(context, path, error);
    for (size_t i = 0; ok && i < files->length; i++) {
        const char *file = value_at(files, i)->text,
                   *own = file_is_directory(file) ? "link" : digest_path(files->arena, kind, file, error);
        if ((ok = own))
            add_text(context,
                     arena_format(files->arena, "%s  %s\n", own, file + strlen(path) + (file[strlen(path)] == '/')));
    }
    arena_free(files->arena);
    char *digest = finish(context, arena);
    return ok ? digest : NULL;
}

char *digest_status(Arena *arena, const char *path) {
    if (file_size(path) < 0) return NULL;
    EVP_MD_CTX *context = begin("sha256");
    Value *files = value_list(arena_new());
    if (file_is_directory(path)) directory_list_files(path, files);
    else value_push_text(files, path);
    for (size_t i = 0; i < files->length; i++) {
        struct stat status = {0};
        stat(value_at(files, i)->text, &status);
        int64_t marks[] = {status.st_size,         (int64_t)status.st_ino, status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec, status.st_ctim.tv_sec,  status.st_ctim.tv_nsec};
        add_text(context, value_at(files, i)->text);
        EVP_DigestUpdate(context, marks, sizeof marks);
    }
    arena_free(files->arena);
    return finish(context, arena);
}
