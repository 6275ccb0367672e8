/* Files and paths. An error names the path and the cause. */
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/value.h"

bool write_all(int descriptor, const void *bytes, size_t length); /* false leaves errno set */
/* Writes to standard output or error. A reader that has left, as `head` does, is no failure. */
bool write_stream(int descriptor, const void *bytes, size_t length, Error *error);

/* Adds the whole file to `out`. One over `max_bytes` is refused by naming the limit. */
bool file_read(const char *path, size_t max_bytes, Buffer *out, Error *error);
/* Adds the file's last `max_bytes` at most, from no earlier than `offset`. An unreadable file adds nothing. */
void file_read_end(const char *path, int64_t offset, size_t max_bytes, Buffer *out);
/* A plain file appears whole or not at all, with any missing folders. Links, FIFOs and devices are written through. */
bool file_write(const char *path, const void *bytes, size_t length, Error *error);
/* The same in pieces. One that is not finished when the arena is freed is given up. NULL on failure. */
typedef struct FileWriter FileWriter;
FileWriter *file_writer_open(Arena *arena, const char *path, Error *error);
bool file_writer_add(FileWriter *writer, const void *bytes, size_t length, Error *error);
bool file_writer_finish(FileWriter *writer, Error *error);

bool file_append(const char *path, const void *bytes, size_t length, Error *error);
bool file_append_file(const char *path, const char *source, int64_t offset, Error *error); /* an absent one is empty */
int64_t file_size(const char *path);                                                       /* -1 if it is absent */
int64_t file_length(const char *path); /* 0 if it is absent, so it is where appended bytes will start */
bool file_is_directory(const char *path);

bool directory_make(const char *path, Error *error); /* with its parents */
/* The names in a folder, sorted; NULL with errno set if it cannot be read. */
Value *directory_list(Arena *arena, const char *path);
/* Adds the paths of all files under a folder, sorted. Links to folders are listed, not followed. */
void directory_list_files(const char *path, Value *paths);
double directory_bytes(const char *path);
bool directory_remove(const char *path); /* with all in it; links are not followed. True if it is gone */

char *path_join(Arena *arena, const char *directory, const char *path); /* an absolute `path` stands */
char *path_absolute(Arena *arena, const char *path);                    /* links stay as they are */
char *path_directory(Arena *arena, const char *path);
const char *path_name(const char *path);
char *path_stem(Arena *arena, const char *path);
