#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buffer_reserve(Buffer *buffer, size_t bytes) {
    size_t needed = buffer->length + bytes + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = needed > 2 * buffer->capacity ? needed + 64 : 2 * buffer->capacity;
        buffer->data = reallocate(buffer->data, buffer->capacity);
    }
    return buffer->data + buffer->length;
}

void buffer_cut(Buffer *buffer, size_t length) {
    buffer->length = length;
    if (buffer->data) buffer->data[length] = '\0';
}

void buffer_add(Buffer *buffer, const void *bytes, size_t length) {
    char *end = buffer_reserve(buffer, length);
    if (length) memcpy(end, bytes, length);
    buffer_cut(buffer, buffer->length + length);
}

void buffer_add_text(Buffer *buffer, const char *text) { buffer_add(buffer, text, strlen(text)); }

void buffer_add_byte(Buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->data[++buffer->length] = '\0';
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    va_start(arguments, format);
    vsnprintf(buffer_reserve(buffer, length), length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

char *buffer_finish(Buffer *buffer, Arena *arena) {
    /* A large one is handed over as it is, since a copy would double the peak. */
    enum { LARGE_BYTES = 64 * 1024 };
    if (buffer->length >= LARGE_BYTES) {
        char *whole = reallocate(buffer->data, buffer->length + 1);
        arena_defer(arena, free, whole);
        *buffer = (Buffer){0};
        return whole;
    }
    char *text = arena_bytes(arena, buffer->data, buffer->length);
    buffer_free(buffer);
    return text;
}

void numbers_reserve(Numbers *numbers, size_t count) {
    if (numbers->count + count <= numbers->capacity) return;
    numbers->capacity = numbers->count + count + numbers->capacity / 2;
    numbers->items = reallocate(numbers->items, numbers->capacity * sizeof *numbers->items);
}

void numbers_add(Numbers *numbers, double number) {
    numbers_reserve(numbers, 1);
    numbers->items[numbers->count++] = number;
}

void numbers_free(Numbers *numbers) {
    free(numbers->items);
    *numbers = (Numbers){0};
}
