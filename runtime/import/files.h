/* The files that an import's paths stand for. */
#pragma once
#include <stdio.h>

#include "base/value.h"
#include "scan/input.h"

typedef struct {
    const char *path;
    const char *title; /* what a case is called that the file does not name */
} ImportFile;

typedef struct {
    ImportFile *items;
    size_t count;
} ImportFiles;

/* Each file once, with those in folders but for the hidden ones. A title is the file's path below `root`, or else below
   its folder, less its endings. Where titles would be equal, the paths are the titles. `root` may be NULL. */
ImportFiles import_list_files(Arena *arena, const Value *paths, const char *root);

/* A format is detected on a first reading, and a pipe can be read only once, so a pipe is first copied to a temporary
   file. That lasts until `arena` is freed. */
bool import_open_file(Arena *arena, const char *path, Part *part, Error *error);
