#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "fetch/digest.h"
#include "fetch/extract.h"
#include "script/binding.h"

enum { MAX_READ_BYTES = 1 << 30 };

static int push_outcome(lua_State *L, bool ok, const Error *error) {
    if (!ok) return push_failure(L, error);
    lua_pushboolean(L, true);
    return 1;
}

static int push_buffer(lua_State *L, Buffer *text, Arena *arena) {
    size_t length = text->length;
    lua_pushlstring(L, buffer_finish(text, arena), length);
    return 1;
}

static int read_file(lua_State *L, bool decodes) {
    const char *path = check_text(L, 1);
    Arena *arena = push_arena(L);
    Buffer text = {0};
    Error error;
    if (!file_read(path, MAX_READ_BYTES, &text, &error)) {
        buffer_free(&text);
        return push_failure(L, &error);
    }
    if (decodes) text_decode_marked(&text);
    return push_buffer(L, &text, arena);
}

static int read_bytes(lua_State *L) { return read_file(L, false); }
static int read_text(lua_State *L) { return read_file(L, true); }

static int read_end(lua_State *L) {
    const char *path = check_text(L, 1);
    lua_Integer bytes = luaL_checkinteger(L, 2);
    luaL_argcheck(L, bytes >= 0 && bytes <= MAX_READ_BYTES, 2, "out of range");
    Arena *arena = push_arena(L);
    Buffer text = {0};
    file_read_end(path, 0, (size_t)bytes, &text);
    return push_buffer(L, &text, arena);
}

static int write_file(lua_State *L, bool (*write)(const char *, const void *, size_t, Error *)) {
    size_t length;
    const char *path = check_text(L, 1), *bytes = luaL_checklstring(L, 2, &length);
    Error error;
    fflush(stdout); /* the path may be that very stream */
    return push_outcome(L, write(path, bytes, length, &error), &error);
}

#define WRITER_TYPE "tare.FileWriter"

static int add_piece(lua_State *L) {
    FileWriter *writer = *(FileWriter **)check_object(L, lua_upvalueindex(1), WRITER_TYPE);
    size_t length;
    const char *bytes = luaL_checklstring(L, 1, &length);
    Error error;
    return file_writer_add(writer, bytes, length, &error) ? 0 : raise_failure(L, &error);
}

static int write_in_pieces(lua_State *L) {
    const char *path = check_text(L, 1);
    void *slot;
    Arena *arena = push_object(L, WRITER_TYPE, NULL, sizeof(FileWriter *), &slot);
    lua_toclose(L, -1);
    Error error;
    fflush(stdout);
    FileWriter *writer = *(FileWriter **)slot = file_writer_open(arena, path, &error);
    if (!writer) return push_failure(L, &error);
    lua_pushvalue(L, 2);
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, add_piece, 1);
    lua_call(L, 1, 0);
    return push_outcome(L, file_writer_finish(writer, &error), &error);
}

static int write_whole(lua_State *L) { return lua_isfunction(L, 2) ? write_in_pieces(L) : write_file(L, file_write); }
static int append(lua_State *L) { return write_file(L, file_append); }

static int make_directory(lua_State *L) {
    Error error;
    return push_outcome(L, directory_make(check_text(L, 1), &error), &error);
}

static int remove_all(lua_State *L) {
    const char *path = check_text(L, 1);
    Error error;
    return push_outcome(L, directory_remove(path) || fail_system(&error, "cannot remove %s: %m", path), &error);
}

static int list(lua_State *L) {
    const char *path = check_text(L, 1);
    const Value *names = directory_list(push_arena(L), path);
    Error error;
    if (!names) return push_outcome(L, fail_input(&error, "cannot list %s: %m", path), &error);
    push_value(L, names);
    return 1;
}

static int files(lua_State *L) {
    const char *path = check_text(L, 1);
    Value *paths = value_list(push_arena(L));
    directory_list_files(path, paths);
    push_value(L, paths);
    return 1;
}

static int unpack_archive(lua_State *L) {
    const char *archive = check_text(L, 1), *directory = check_text(L, 2);
    Error error;
    return push_outcome(L, directory_make(directory, &error) && extract(archive, directory, LINKS_INSIDE, &error),
                        &error);
}

static void remove_temporary(void *path) { directory_remove(path); }

static int temporary(lua_State *L) {
    const char *base = luaL_optstring(L, 1, getenv("TMPDIR"));
    void *unused;
    Arena *arena = push_object(L, "tare.Temporary", (const luaL_Reg[]){{0}}, 1, &unused);
    char *path = path_join(arena, base && *base ? base : "/tmp", "tare-XXXXXX");
    Error error;
    if (!mkdtemp(path)) return fail_system(&error, "cannot make %s: %m", path) || raise_refusal(L, &error);
    arena_defer(arena, remove_temporary, path);
    lua_pushstring(L, path);
    return 2;
}

static int kind(lua_State *L) {
    const char *path = check_text(L, 1);
    lua_pushstring(L, file_is_directory(path) ? "directory" : file_size(path) >= 0 ? "file" : NULL);
    return 1;
}

static int modified(lua_State *L) {
    struct stat status;
    if (stat(check_text(L, 1), &status) != 0) return 0;
    lua_pushnumber(L, (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9);
    return 1;
}

static int size(lua_State *L) {
    int64_t bytes = file_size(check_text(L, 1));
    lua_pushinteger(L, bytes);
    return bytes >= 0;
}

static int digest(lua_State *L) {
    static const char *const kinds[] = {"sha256", "md5", NULL};
    const char *path = check_text(L, 1), *chosen = kinds[luaL_checkoption(L, 2, "sha256", kinds)];
    Error error;
    return lua_pushstring(L, digest_path(push_arena(L), chosen, path, &error)) ? 1 : push_failure(L, &error);
}

static int join(lua_State *L) {
    const char *directory = check_text(L, 1), *path = check_text(L, 2);
    lua_pushstring(L, path_join(push_arena(L), directory, path));
    return 1;
}

static int with_path(lua_State *L, char *(*change)(Arena *, const char *)) {
    const char *path = check_text(L, 1);
    lua_pushstring(L, change(push_arena(L), path));
    return 1;
}

static int absolute(lua_State *L) { return with_path(L, path_absolute); }
static int parent(lua_State *L) { return with_path(L, path_directory); }
static int stem(lua_State *L) { return with_path(L, path_stem); }

int open_fs(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"read", read_bytes},     {"read_text", read_text},
        {"read_end", read_end},   {"write", write_whole},
        {"append", append},       {"mkdir", make_directory},
        {"remove", remove_all},   {"list", list},
        {"kind", kind},           {"join", join},
        {"absolute", absolute},   {"parent", parent},
        {"stem", stem},           {"modified", modified},
        {"size", size},           {"digest", digest},
        {"files", files},         {"extract", unpack_archive},
        {"temporary", temporary}, {0},
    };
    luaL_newlib(L, functions);
    return 1;
}
