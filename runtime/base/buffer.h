/* Growing arrays of bytes and of numbers. Both start zeroed. */
#pragma once
#include "base/memory.h"

typedef struct {
    char *data; /* NULL until the first addition, then always followed by a NUL */
    size_t length, capacity;
} Buffer;

char *buffer_reserve(Buffer *buffer, size_t bytes); /* room for `bytes` more; returns the end */
void buffer_add(Buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(Buffer *buffer, const char *text);
void buffer_add_byte(Buffer *buffer, char byte);
void buffer_format(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_cut(Buffer *buffer, size_t length); /* sets the length, within what was reserved */
void buffer_free(Buffer *buffer);
/* Hands the text to `arena` and leaves the buffer empty. Never NULL. */
char *buffer_finish(Buffer *buffer, Arena *arena);

typedef struct {
    double *items;
    size_t count, capacity;
} Numbers;

void numbers_reserve(Numbers *numbers, size_t count); /* room for `count` more */
void numbers_add(Numbers *numbers, double number);
void numbers_free(Numbers *numbers);
