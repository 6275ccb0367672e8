#include "scan/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "scan/unpack.h"

/* Small enough to stay in the processor's cache while every pattern is tried on it. */
enum { PIECE_BYTES = 128 * 1024 };

typedef enum { ENCODING_UNSEEN, ENCODING_BYTES, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG } Encoding;

struct Input {
    Buffer name;
    int descriptor, sequel;
    Unpacker *unpacker;
    int64_t size; /* 0 for a pipe */
    Encoding encoding;
    Buffer held; /* read, but not yet decoded */
};

static void (*watcher_of_all)(const char *name, int64_t done, int64_t total);

void input_watch(void (*watcher)(const char *name, int64_t done, int64_t total)) { watcher_of_all = watcher; }

Input *input_open(Part part, Error *error) {
    int descriptor = open(part.path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        (part.offset && lseek(descriptor, part.offset, SEEK_SET) < 0)) {
        fail_input(error, "cannot read %s: %m", part.name);
        if (descriptor >= 0) close(descriptor);
        return NULL;
    }
    Input *input = allocate(sizeof *input);
    *input = (Input){.descriptor = descriptor, .size = status.st_size};
    input->sequel = part.sequel ? open(part.sequel, O_RDONLY | O_CLOEXEC) : -1;
    input->unpacker = part.is_raw || part.offset ? NULL : unpacker_open(descriptor);
    buffer_add_text(&input->name, part.name);
    return input;
}

void input_close(Input *input) {
    if (!input) return;
    unpacker_close(input->unpacker);
    if (input->sequel >= 0) close(input->sequel);
    close(input->descriptor);
    buffer_free(&input->held);
    buffer_free(&input->name);
    free(input);
}

static bool read_piece(Input *input, Buffer *out, Error *error) {
    char *room = buffer_reserve(out, PIECE_BYTES);
    const char *problem = NULL;
    ssize_t got = input->unpacker ? unpacker_read(input->unpacker, room, PIECE_BYTES, &problem)
                                  : TEMP_FAILURE_RETRY(read(input->descriptor, room, PIECE_BYTES));
    if (got < 0)
        return fail_input(error, "cannot %s %s: %s", problem ? "unpack" : "read", input->name.data,
                          problem ? problem : strerror(errno));
    if (!got && input->sequel >= 0) {
        close(input->descriptor);
        input->descriptor = input->sequel;
        input->sequel = -1;
        room[got++] = '\n';
    }
    buffer_cut(out, out->length + (size_t)got);
    if (watcher_of_all && input->size)
        watcher_of_all(input->name.data, lseek(input->descriptor, 0, SEEK_CUR), input->size);
    return true;
}

/* Without a mark, UTF-16 shows by a NUL beside each of its first letters. */
static bool looks_wide(const Buffer *start, size_t nul_side) {
    for (size_t i = 0; i < 16; i++)
        if (i >= start->length || !start->data[i] != (i % 2 == nul_side)) return false;
    return true;
}

static size_t read_mark(Input *input) {
    const Buffer *start = &input->held;
    bool is_little = text_starts(start->data, "\xFF\xFE"), is_big = text_starts(start->data, "\xFE\xFF");
    input->encoding = is_little || looks_wide(start, 1) ? ENCODING_UTF16_LITTLE
                      : is_big || looks_wide(start, 0)  ? ENCODING_UTF16_BIG
                                                        : ENCODING_BYTES;
    return is_little || is_big ? 2 : text_starts(start->data, "\xEF\xBB\xBF") ? 3 : 0;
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
        if ((uint64_t)input->size > max_bytes || out->length > max_bytes)
            return fail_input(error, "%s is larger than the limit of %zu MiB", input->name.data, max_bytes >> 20);
        had = out->length;
        if (!input_read(input, out, error)) return false;
    }
    return true;
}
