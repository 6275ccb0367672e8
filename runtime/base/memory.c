#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

/* Most arenas hold little, and malloc is quickest with small blocks. So blocks start small and grow. */
enum { FIRST_BLOCK_BYTES = 1000, BLOCK_BYTES = 32 * 1024, ALIGNMENT = 8, FIRST_CAPACITY = 4 };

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
    Block *current;    /* the one of `blocks` that small things come from */
    size_t used, size; /* of that one */
};

void memory_run_out(void) {
    fputs("tare: error: out of memory\n", stderr);
    _exit(EXIT_SYSTEM);
}

static void *checked(void *memory) {
    if (!memory) memory_run_out();
    return memory;
}

void *allocate(size_t bytes) { return checked(calloc(1, bytes ? bytes : 1)); }
void *reallocate(void *memory, size_t bytes) { return checked(realloc(memory, bytes ? bytes : 1)); }

Arena *arena_new(void) { return allocate(sizeof(Arena)); }

static void release_all_but(Arena *arena, const Block *kept) {
    for (Deferred *deferred = arena->deferred; deferred; deferred = deferred->previous)
        deferred->release(deferred->thing);
    while (arena->blocks) {
        Block *block = arena->blocks;
        arena->blocks = block->previous;
        if (block != kept) free(block);
    }
}

/* An arena that is reset is soon filled again, so it keeps a block. Under ASan that would hide a use after the reset.
 */
void arena_reset(Arena *arena) {
#ifdef __SANITIZE_ADDRESS__
    Arena emptied = {0};
#else
    Arena emptied = {.blocks = arena->current, .current = arena->current, .size = arena->size};
#endif
    release_all_but(arena, emptied.current);
    if (emptied.current) emptied.current->previous = NULL;
    *arena = emptied;
}

void arena_free(Arena *arena) {
    if (arena) release_all_but(arena, NULL);
    free(arena);
}

static Block *add_block(Arena *arena, size_t bytes) {
    Block *block = reallocate(NULL, sizeof *block + bytes);
    block->previous = arena->blocks;
    arena->blocks = block;
    return block;
}

/* The bytes are not zeroed. */
static char *take(Arena *arena, size_t bytes) {
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->current || bytes > arena->size - arena->used) {
        if (bytes > BLOCK_BYTES / 4) return add_block(arena, bytes)->bytes;
        arena->size = arena->current || bytes > FIRST_BLOCK_BYTES ? BLOCK_BYTES : FIRST_BLOCK_BYTES;
        arena->current = add_block(arena, arena->size);
        arena->used = 0;
    }
    arena->used += bytes;
    return arena->current->bytes + arena->used - bytes;
}

void *arena_allocate(Arena *arena, size_t bytes) { return memset(take(arena, bytes), 0, bytes); }

char *arena_bytes(Arena *arena, const char *bytes, size_t length) {
    char *copy = take(arena, length + 1);
    copy[length] = '\0';
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_text(Arena *arena, const char *text) { return text ? arena_bytes(arena, text, strlen(text)) : NULL; }

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char short_text[256];
    size_t size = (size_t)vsnprintf(short_text, sizeof short_text, format, arguments) + 1;
    va_end(arguments);
    if (size <= sizeof short_text) return arena_bytes(arena, short_text, size - 1);
    char *text = take(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

char *arena_join(Arena *arena, const char *separator, const char *const *texts) {
    size_t size = 1;
    for (size_t i = 0; texts[i]; i++) size += strlen(separator) + strlen(texts[i]);
    char *joined = arena_allocate(arena, size), *end = joined;
    for (size_t i = 0; texts[i]; i++) end = stpcpy(i ? stpcpy(end, separator) : end, texts[i]);
    return joined;
}

void arena_defer(Arena *arena, void (*release)(void *), void *thing) {
    Deferred *deferred = arena_allocate(arena, sizeof *deferred);
    *deferred = (Deferred){arena->deferred, release, thing};
    arena->deferred = deferred;
}

static void free_inner(void *arena) { arena_free(arena); }

Arena *arena_within(Arena *owner) {
    Arena *arena = arena_new();
    arena_defer(owner, free_inner, arena);
    return arena;
}

/* The capacity is implied: the next power of two. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t item_bytes) {
    if (!count) return arena_allocate(arena, FIRST_CAPACITY * item_bytes);
    if (count < FIRST_CAPACITY || (count & (count - 1))) return items;
    return memcpy(arena_allocate(arena, 2 * count * item_bytes), items, count * item_bytes);
}
