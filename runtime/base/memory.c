#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

enum { BLOCK_BYTES = 32 * 1024, ALIGNMENT = 8, FIRST_CAPACITY = 4 };

typedef struct Block {
    struct Block *previous;
    char bytes[];
} Block;

typedef struct Deferred {
    struct Deferred *previous;
    void (*release)(void *);
    void *thing;
} Deferred;

struct Arena {
    Block *blocks;
    Deferred *deferred;
    char *next;
    size_t left;
};

static void *checked(void *memory) {
    if (!memory) {
        fputs("tare: error: out of memory\n", stderr);
        _exit(EXIT_SYSTEM);
    }
    return memory;
}

void *allocate(size_t bytes) { return checked(calloc(1, bytes ? bytes : 1)); }
void *reallocate(void *memory, size_t bytes) { return checked(realloc(memory, bytes ? bytes : 1)); }

Arena *arena_new(void) { return allocate(sizeof(Arena)); }

void arena_reset(Arena *arena) {
    for (Deferred *deferred = arena->deferred; deferred; deferred = deferred->previous)
        deferred->release(deferred->thing);
    while (arena->blocks) {
        Block *block = arena->blocks;
        arena->blocks = block->previous;
        free(block);
    }
    *arena = (Arena){0};
}

void arena_free(Arena *arena) {
    if (arena) arena_reset(arena);
    free(arena);
}

static char *add_block(Arena *arena, size_t bytes) {
    Block *block = reallocate(NULL, sizeof *block + bytes);
    block->previous = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *arena_allocate(Arena *arena, size_t bytes) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > BLOCK_BYTES / 4) return memset(add_block(arena, bytes), 0, bytes);
    if (!arena->next || bytes > arena->left) {
        arena->next = add_block(arena, BLOCK_BYTES);
        arena->left = BLOCK_BYTES;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memset(memory, 0, bytes);
}

char *arena_bytes(Arena *arena, const char *bytes, size_t length) {
    char *copy = arena_allocate(arena, length + 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_text(Arena *arena, const char *text) { return text ? arena_bytes(arena, text, strlen(text)) : NULL; }

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_defer(Arena *arena, void (*release)(void *), void *thing) {
    Deferred *deferred = arena_allocate(arena, sizeof *deferred);
    *deferred = (Deferred){arena->deferred, release, thing};
    arena->deferred = deferred;
}

/* The capacity is implied: the next power of two. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t item_bytes) {
    if (!count) return arena_allocate(arena, FIRST_CAPACITY * item_bytes);
    if (count < FIRST_CAPACITY || (count & (count - 1))) return items;
    return memcpy(arena_allocate(arena, 2 * count * item_bytes), items, count * item_bytes);
}
