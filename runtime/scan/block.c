#include "scan/block.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "scan/sweep.h"

/* A packed hit is this, and then the start and length of each group, from the start of its line. */
typedef struct {
    uint32_t pattern, offset, length;
    uint32_t repaired_offset; /* or UNSET */
} PackedHit;

#define UNSET UINT32_MAX

uint64_t count_lines(const char *bytes, size_t length) { return sweep_survey(bytes, length).line_ends; }

/* Turns CR and CRLF into LF. */
static void unify_line_ends(Buffer *text) {
    char *out = text->data;
    for (const char *at = out, *end = at + text->length; at < end;) {
        const char *stop = memchr(at, '\r', (size_t)(end - at));
        size_t length = (size_t)((stop ? stop : end) - at);
        memmove(out, at, length);
        out += length;
        if (!stop) break;
        at = stop + 1 + (stop[1] == '\n');
        *out++ = '\n';
    }
    buffer_cut(text, (size_t)(out - text->data));
}

/* The start of the next line, from `from` on, that the pattern may match. */
static size_t find_candidate(const Buffer *text, const Regex *pattern, size_t from) {
    const char *place = regex_locate(pattern, text->data + from, text->data + text->length);
    const char *previous_end = memrchr(text->data + from, '\n', (size_t)(place - text->data) - from);
    return previous_end ? (size_t)(previous_end - text->data) + 1 : from;
}

static bool try_line(Block *block, const Regex *pattern, PackedHit hit, bool is_ascii) {
    Span line = {block->text.data + hit.offset, hit.length}, groups[REGEX_MAX_GROUPS];
    is_ascii = is_ascii || text_is_ascii(line.start, line.length);
    if (!is_ascii && !utf8_is_valid(line.start, line.length)) {
        hit.repaired_offset = (uint32_t)block->repaired.length;
        utf8_add_repaired(&block->repaired, line.start, line.length);
        hit.length = (uint32_t)block->repaired.length - hit.repaired_offset;
        line = (Span){block->repaired.data + hit.repaired_offset, hit.length};
    }
    MatchResult result = is_ascii ? regex_match_ascii(pattern, line, groups, &block->error)
                                  : regex_match(pattern, line, 0, groups, &block->error);
    if (result == MATCH_NONE && hit.repaired_offset != UNSET) block->repaired.length = hit.repaired_offset;
    if (result != MATCH_FOUND) return result == MATCH_NONE;
    uint32_t bounds[2 * REGEX_MAX_GROUPS];
    size_t count = regex_group_count(pattern) + 1;
    for (size_t i = 0; i < count; i++) {
        bounds[2 * i] = groups[i].start ? (uint32_t)(groups[i].start - line.start) : UNSET;
        bounds[2 * i + 1] = (uint32_t)groups[i].length;
    }
    buffer_add(&block->hits, &hit, sizeof hit);
    buffer_add(&block->hits, bounds, 2 * count * sizeof *bounds);
    return true;
}

void block_search(Block *block, const Regex *const *patterns, size_t count) {
    Buffer *text = &block->text;
    Survey found = sweep_survey(text->data, text->length);
    if (found.has_return) unify_line_ends(text);
    buffer_cut(text, text_strip_escapes(text->data, text->length));
    block->line_count = found.has_return ? count_lines(text->data, text->length) : found.line_ends;
    block->hits.length = block->repaired.length = block->next_hit = 0;

    size_t *candidates = allocate(count * sizeof *candidates);
    for (size_t i = 0; i < count; i++) candidates[i] = find_candidate(text, patterns[i], block->skips_first_line);
    while (count) {
        size_t first = 0;
        for (size_t i = 1; i < count; i++)
            if (candidates[i] < candidates[first]) first = i;
        size_t offset = candidates[first];
        if (offset == text->length) break;
        size_t length = (size_t)((char *)rawmemchr(text->data + offset, '\n') - text->data) - offset;
        if (!try_line(block, patterns[first], (PackedHit){(uint32_t)first, (uint32_t)offset, (uint32_t)length, UNSET},
                      found.is_ascii)) {
            block->has_failed = true;
            block->failure_offset = offset;
            break;
        }
        candidates[first] = find_candidate(text, patterns[first], offset + length + 1);
    }
    free(candidates);
}

bool block_next_hit(Block *block, const Regex *const *patterns, Hit *hit) {
    if (block->next_hit == block->hits.length) return false;
    const PackedHit *packed = (const void *)(block->hits.data + block->next_hit);
    const uint32_t *bounds = (const uint32_t *)(packed + 1);
    size_t count = regex_group_count(patterns[packed->pattern]) + 1;
    block->next_hit += sizeof *packed + 2 * count * sizeof *bounds;
    if (block->next_hit < block->hits.length) {
        /* If another core searched the block, waiting for a line's text takes as long as reading its numbers. */
        enum { CACHE_LINE_BYTES = 64, AHEAD_BYTES = 256 };
        size_t next = ((const PackedHit *)(const void *)(block->hits.data + block->next_hit))->offset;
        for (size_t at = next; at < next + AHEAD_BYTES && at < block->text.length; at += CACHE_LINE_BYTES)
            __builtin_prefetch(block->text.data + at);
    }
    hit->pattern = packed->pattern;
    hit->lines_before = (Span){block->text.data, packed->offset};
    hit->line.start = packed->repaired_offset == UNSET ? block->text.data + packed->offset
                                                       : block->repaired.data + packed->repaired_offset;
    hit->line.length = packed->length;
    for (size_t i = 0; i < count; i++)
        hit->groups[i] = (Span){bounds[2 * i] == UNSET ? NULL : hit->line.start + bounds[2 * i], bounds[2 * i + 1]};
    return true;
}

void block_free(Block *block) {
    buffer_free(&block->text);
    buffer_free(&block->repaired);
    buffer_free(&block->hits);
}
