/* Reads a compressed file: gzip, zstd, xz or bzip2. */
#pragma once
#include <stddef.h>
#include <sys/types.h>

typedef struct Unpacker Unpacker;

/* NULL if the file, from its start, is not compressed. The descriptor stays the caller's. */
Unpacker *unpacker_open(int descriptor);
/* The bytes read, 0 at the end, or -1 with the cause in *problem, which is borrowed. */
ssize_t unpacker_read(Unpacker *unpacker, char *bytes, size_t size, const char **problem);
void unpacker_close(Unpacker *unpacker); /* accepts NULL */
