#include "scan/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* Small enough to stay in the processor's cache while every pattern is tried on it. */
enum { PIECE_BYTES = 128 * 1024 };

typedef enum { ENCODING_UNSEEN, ENCODING_BYTES, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG } Encoding;

struct Input {
    char *path;
    int descriptor;
    uint64_t size; /* 0 for a pipe */
    Encoding encoding;
    Buffer held; /* read, but not yet decoded */
};

Input *input_open(const char *path, int64_t offset, Error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || (offset && lseek(descriptor, offset, SEEK_SET) < 0)) {
        fail_input(error, "cannot read %s: %m", path);
        if (descriptor >= 0) close(descriptor);
        return NULL;
    }
    Input *input = allocate(sizeof *input);
    input->path = memcpy(allocate(strlen(path) + 1), path, strlen(path));
    input->descriptor = descriptor;
    input->size = (uint64_t)status.st_size;
    return input;
}

void input_close(Input *input) {
    if (!input) return;
    close(input->descriptor);
    buffer_free(&input->held);
    free(input->path);
    free(input);
}

static bool read_piece(Input *input, Buffer *out, Error *error) {
    ssize_t got;
    while ((got = read(input->descriptor, buffer_reserve(out, PIECE_BYTES), PIECE_BYTES)) < 0)
        if (errno != EINTR) return fail_input(error, "cannot read %s: %m", input->path);
    buffer_cut(out, out->length + (size_t)got);
    return true;
}

static size_t read_mark(Input *input) {
    const char *start = input->held.data;
    input->encoding = text_starts(start, "\xFF\xFE")   ? ENCODING_UTF16_LITTLE
                      : text_starts(start, "\xFE\xFF") ? ENCODING_UTF16_BIG
                                                       : ENCODING_BYTES;
    return input->encoding != ENCODING_BYTES ? 2 : text_starts(start, "\xEF\xBB\xBF") ? 3 : 0;
}

bool input_read(Input *input, Buffer *out, Error *error) {
    Buffer *held = &input->held;
    for (size_t start = out->length; out->length == start;) {
        if (input->encoding == ENCODING_BYTES) return read_piece(input, out, error);
        size_t had = held->length, used = 0;
        if (!read_piece(input, held, error)) return false;
        bool has_ended = held->length == had;
        if (input->encoding == ENCODING_UNSEEN && held->length < 3 && !has_ended) continue;
        if (input->encoding == ENCODING_UNSEEN) used = read_mark(input);
        if (input->encoding == ENCODING_BYTES) {
            buffer_add(out, held->data + used, held->length - used);
            used = held->length;
        } else {
            used += utf8_add_utf16(out, held->data + used, held->length - used, input->encoding == ENCODING_UTF16_BIG);
        }
        memmove(held->data, held->data + used, held->length - used);
        buffer_cut(held, held->length - used);
        if (has_ended) break;
    }
    return true;
}

bool input_read_all(Input *input, size_t max_bytes, Buffer *out, Error *error) {
    for (size_t had = SIZE_MAX; out->length != had;) {
        if (input->size > max_bytes || out->length > max_bytes)
            return fail_input(error, "%s is larger than the limit of %zu MiB", input->path, max_bytes >> 20);
        had = out->length;
        if (!input_read(input, out, error)) return false;
    }
    return true;
}
