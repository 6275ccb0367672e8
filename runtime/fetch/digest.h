/* Checksums, in lower-case hexadecimal. `kind` is "sha256" or "md5". */
#pragma once
#include "base/error.h"
#include "base/memory.h"

char *digest_spell(Arena *arena, const unsigned char *bytes, size_t length);
char *digest_text(Arena *arena, const char *kind, const char *text);
/* Of a file; of a folder, that of the lines "DIGEST  PATH" for its files. NULL on failure. */
char *digest_path(Arena *arena, const char *kind, const char *path, Error *error);
/* Changes when any file at or under `path` does, but reads none of them. NULL if the path is absent. */
char *digest_status(Arena *arena, const char *path);
