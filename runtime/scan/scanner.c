#include "scan/scanner.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* `buffer` starts with the block: whole lines, cleaned, each ending in LF. Unfinished text waits from `rest` on. */
struct Scanner {
    Input *input;
    const Regex *const *patterns;
    size_t count;
    Buffer buffer, repaired;
    size_t block_length, rest;
    bool has_ended, is_skipping, follows_return;
    size_t counted; /* the offset in the block at which `line_number` holds */
    uint64_t line_number, skipped_lines, first_skipped;
    size_t candidates[]; /* for each pattern, the start of the next line to try */
};

Scanner *scanner_open(Input *input, const Regex *const *patterns, size_t count) {
    Scanner *scanner = allocate(sizeof *scanner + count * sizeof *scanner->candidates);
    *scanner = (Scanner){.input = input, .patterns = patterns, .count = count, .line_number = 1};
    buffer_add_text(&scanner->buffer, "");
    return scanner;
}

void scanner_close(Scanner *scanner) {
    if (!scanner) return;
    buffer_free(&scanner->buffer);
    buffer_free(&scanner->repaired);
    free(scanner);
}

const char *scanner_warning(const Scanner *scanner, Arena *arena) {
    if (!scanner->skipped_lines) return NULL;
    return arena_format(arena, "%llu line(s) over the limit of 16 MiB were skipped, from line %llu",
                        (unsigned long long)scanner->skipped_lines, (unsigned long long)scanner->first_skipped);
}

static void count_lines_to(Scanner *scanner, size_t offset) {
    const char *at = scanner->buffer.data + scanner->counted, *end = scanner->buffer.data + offset;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++) scanner->line_number++;
    scanner->counted = offset;
}

/* Turns CR and CRLF into LF in what was just read, from `start` on. A CRLF may be split between two reads. */
static void unify_line_ends(Scanner *scanner, size_t start) {
    Buffer *buffer = &scanner->buffer;
    char *out = buffer->data + start, *end = buffer->data + buffer->length;
    const char *at = out + (scanner->follows_return && *out == '\n');
    scanner->follows_return = end > out && end[-1] == '\r';
    while (at < end) {
        const char *stop = memchr(at, '\r', (size_t)(end - at));
        size_t length = (size_t)((stop ? stop : end) - at);
        if (out != at) memmove(out, at, length);
        out += length;
        if (!stop) break;
        at = stop + 1 + (stop[1] == '\n');
        *out++ = '\n';
    }
    buffer_cut(buffer, (size_t)(out - buffer->data));
}

static void drop_start(Buffer *buffer, size_t length) {
    memmove(buffer->data, buffer->data + length, buffer->length - length);
    buffer_cut(buffer, buffer->length - length);
}

/* Reads until the buffer holds a whole line, or the input ends. Sets `rest`. */
static bool read_lines(Scanner *scanner, Error *error) {
    Buffer *buffer = &scanner->buffer;
    drop_start(buffer, scanner->rest);
    for (scanner->rest = 0; !scanner->rest && !scanner->has_ended;) {
        size_t start = buffer->length;
        if (!input_read(scanner->input, buffer, error)) return false;
        scanner->has_ended = buffer->length == start;
        if (scanner->has_ended && start) buffer_add_byte(buffer, '\n');
        unify_line_ends(scanner, start);

        const char *first_end = memchr(buffer->data + start, '\n', buffer->length - start);
        size_t first_length = first_end ? (size_t)(first_end - buffer->data) : buffer->length;
        if (first_length > SCANNER_MAX_LINE_BYTES || scanner->is_skipping) {
            if (!scanner->is_skipping && !scanner->skipped_lines++) scanner->first_skipped = scanner->line_number;
            scanner->is_skipping = !first_end;
            scanner->line_number += first_end != NULL;
            drop_start(buffer, first_length + (first_end != NULL));
            start = 0;
        }
        const char *last_end = memrchr(buffer->data + start, '\n', buffer->length - start);
        if (last_end) scanner->rest = (size_t)(last_end - buffer->data) + 1;
    }
    return true;
}

static void find_candidate(Scanner *scanner, size_t pattern, size_t from) {
    const char *block = scanner->buffer.data, *end = block + scanner->block_length;
    const char *place = regex_locate(scanner->patterns[pattern], block + from, end);
    const char *previous_end = memrchr(block + from, '\n', (size_t)(place - block) - from);
    scanner->candidates[pattern] = previous_end ? (size_t)(previous_end - block) + 1 : from;
}

static bool next_block(Scanner *scanner, Error *error) {
    count_lines_to(scanner, scanner->block_length);
    scanner->counted = 0;
    if (!read_lines(scanner, error)) return false;
    scanner->block_length = text_strip_escapes(scanner->buffer.data, scanner->rest);
    for (size_t i = 0; i < scanner->count; i++) find_candidate(scanner, i, 0);
    return true;
}

MatchResult scanner_next(Scanner *scanner, Hit *hit, Error *error) {
    while (scanner->count) {
        size_t first = 0;
        for (size_t i = 1; i < scanner->count; i++)
            if (scanner->candidates[i] < scanner->candidates[first]) first = i;
        size_t offset = scanner->candidates[first];
        if (offset == scanner->block_length) {
            if (scanner->has_ended) break;
            if (!next_block(scanner, error)) return MATCH_FAILED;
            continue;
        }
        const char *start = scanner->buffer.data + offset;
        hit->line = (Span){start, (size_t)((const char *)rawmemchr(start, '\n') - start)};
        find_candidate(scanner, first, offset + hit->line.length + 1);
        if (!utf8_is_valid(start, hit->line.length)) {
            buffer_cut(&scanner->repaired, 0);
            utf8_add_repaired(&scanner->repaired, start, hit->line.length);
            hit->line = (Span){scanner->repaired.data, scanner->repaired.length};
        }
        MatchResult result = regex_match(scanner->patterns[first], hit->line, 0, hit->groups, error);
        if (result == MATCH_NONE) continue;
        count_lines_to(scanner, offset);
        hit->pattern = first;
        hit->line_number = scanner->line_number;
        if (result == MATCH_FAILED) error_prefix(error, "line %llu: ", (unsigned long long)hit->line_number);
        return result;
    }
    return MATCH_NONE;
}
