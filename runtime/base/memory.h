/* Allocation. Nothing here returns NULL: without memory, tare says so and exits 3. */
#pragma once
#include <stddef.h>

void *allocate(size_t bytes); /* zeroed; release with free */
void *reallocate(void *memory, size_t bytes);
_Noreturn void memory_run_out(void); /* for memory that another allocator has refused */

/* Owns many small things that die together. Not shared between threads. */
typedef struct Arena Arena;

Arena *arena_new(void);
Arena *arena_within(Arena *owner); /* a new one, which is freed when `owner` is reset or freed */
void arena_reset(Arena *arena);    /* releases the contents; the arena stays usable */
void arena_free(Arena *arena);     /* accepts NULL */

void *arena_allocate(Arena *arena, size_t bytes);                  /* zeroed */
char *arena_bytes(Arena *arena, const char *bytes, size_t length); /* a copy with a NUL after it */
char *arena_text(Arena *arena, const char *text);                  /* NULL gives NULL */
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *arena_join(Arena *arena, const char *separator, const char *const *texts); /* `texts` ends in NULL */
/* Calls release(thing) when the arena is reset or freed, the newest first. */
void arena_defer(Arena *arena, void (*release)(void *), void *thing);

/* Makes room for one more item in an array that started as NULL and has only ever grown here. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t item_bytes);
/* Gives a pointer to a new, zeroed last item. Earlier items may move. */
#define ARENA_APPEND(arena, items, count) \
    ((items) = arena_grow(arena, items, count, sizeof *(items)), &(items)[(count)++])

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
