/* A series as the store keeps it, without loss. Numbers from a log have few decimals and lie close together, so they
   are scaled to integers, and each difference is a zigzag varint. Any other series is little-endian doubles. */
#pragma once
#include "base/buffer.h"

enum { SERIES_DOUBLES = -1 };

int series_pack(const double *numbers, size_t count, Buffer *out); /* returns the decimals, or SERIES_DOUBLES */
const double *series_unpack(Arena *arena, int decimals, const unsigned char *bytes, size_t length, size_t *count);
