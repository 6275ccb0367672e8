/* Blocks go round a ring: whichever thread is free reads the next one, under the lock, and searches it outside.
   The caller's thread takes them in order, and searches too rather than wait. */
#include "scan/scanner.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "scan/block.h"

enum { RING_BLOCKS = 8, MOST_HELPERS = 3, BLOCKS_BEFORE_HELP = 16, LARGE_BLOCK_BYTES = 1 << 20 };

struct Scanner {
    Input *input;
    const Regex *const *patterns;
    size_t count;
    Block *current; /* the caller's */
    uint64_t line_number, skipped_lines, first_skipped;
    pthread_t helpers[MOST_HELPERS];
    size_t helper_count;

    pthread_mutex_t lock; /* guards all below, but for a block that one thread has taken */
    pthread_cond_t changed;
    Block blocks[RING_BLOCKS];
    bool is_searched[RING_BLOCKS], is_large[RING_BLOCKS];
    size_t read_count, used_count;
    Buffer unfinished; /* what follows the last block's last line end */
    bool has_ended;
};

/* The lock is held for one read at most, which is over sooner than a sleeping thread could be woken. */
static void take_lock(Scanner *scanner) {
    enum { TRIES = 200 };
    for (int i = 0; i < TRIES; i++) {
        if (pthread_mutex_trylock(&scanner->lock) == 0) return;
        sched_yield();
    }
    pthread_mutex_lock(&scanner->lock);
}

Scanner *scanner_open(Input *input, const Regex *const *patterns, size_t count) {
    Scanner *scanner = allocate(sizeof *scanner);
    *scanner = (Scanner){.input = input,
                         .patterns = patterns,
                         .count = count,
                         .line_number = 1,
                         .has_ended = !count,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    return scanner;
}

void scanner_close(Scanner *scanner) {
    if (!scanner) return;
    take_lock(scanner);
    scanner->has_ended = true;
    pthread_cond_broadcast(&scanner->changed);
    pthread_mutex_unlock(&scanner->lock);
    for (size_t i = 0; i < scanner->helper_count; i++) pthread_join(scanner->helpers[i], NULL);
    for (size_t i = 0; i < RING_BLOCKS; i++) block_free(&scanner->blocks[i]);
    buffer_free(&scanner->unfinished);
    free(scanner);
}

const char *scanner_warning(const Scanner *scanner, Arena *arena) {
    if (!scanner->skipped_lines) return NULL;
    return arena_format(arena, "%llu line(s) over the limit of 16 MiB were skipped, from line %llu",
                        (unsigned long long)scanner->skipped_lines, (unsigned long long)scanner->first_skipped);
}

unsigned long long hit_line_number(const Hit *hit) {
    return hit->first_line ? hit->first_line + count_lines(hit->lines_before.start, hit->lines_before.length) : 0;
}

/* The offset past the last line end from `from` on, or 0. A CR at the very end may be half of a CRLF. */
static size_t end_of_lines(const Buffer *text, size_t from) {
    const char *last = memrchr(text->data + from, '\n', text->length - from);
    if (last) from = (size_t)(last - text->data);
    const char *later = text->length > from ? memrchr(text->data + from, '\r', text->length - from - 1) : NULL;
    if (later) last = later;
    return last ? (size_t)(last - text->data) + 1 : 0;
}

static void drop_long_line(Block *block) {
    Buffer *text = &block->text;
    size_t length = 0;
    while (length < text->length && text->data[length] != '\n' && text->data[length] != '\r') length++;
    if (length <= SCANNER_MAX_LINE_BYTES && !block->skips_first_line) return;
    block->skips_first_line = true;
    memmove(text->data, text->data + length, text->length - length);
    buffer_cut(text, text->length - length);
}

static void read_block(Scanner *scanner, Block *block) {
    Buffer *text = &block->text;

    block->skips_first_line = false;
    text->length = 0;
    buffer_add(text, scanner->unfinished.data, scanner->unfinished.length);
    size_t whole = 0;
    while (!whole && !scanner->has_ended) {
        size_t had = text->length;
        block->has_failed = !input_read(scanner->input, text, &block->error);
        block->failure_offset = SIZE_MAX;
        scanner->has_ended = block->has_failed || text->length == had;
        if (scanner->has_ended && !block->has_failed && (had || block->skips_first_line)) buffer_add_byte(text, '\n');
        if (text->length > SCANNER_MAX_LINE_BYTES || block->skips_first_line) drop_long_line(block);
        whole = end_of_lines(text, had && !block->skips_first_line ? had - 1 : 0);
    }
    scanner->unfinished.length = 0;
    buffer_add(&scanner->unfinished, text->data + whole, text->length - whole);
    buffer_cut(text, whole);
    block->skips_first_line &= whole > 0;
}

/* With the lock held: reads and searches a block, or waits for a change if it cannot. None is read past one that holds
 * a huge line. */
static void work_or_wait(Scanner *scanner) {
    bool is_full = scanner->read_count - scanner->used_count == RING_BLOCKS;
    for (size_t i = scanner->used_count; i < scanner->read_count; i++) is_full |= scanner->is_large[i % RING_BLOCKS];
    if (scanner->has_ended || is_full) {
        pthread_cond_wait(&scanner->changed, &scanner->lock);
        return;
    }
    size_t slot = scanner->read_count++ % RING_BLOCKS;
    scanner->is_searched[slot] = false;
    read_block(scanner, &scanner->blocks[slot]);
    scanner->is_large[slot] = scanner->blocks[slot].text.capacity > LARGE_BLOCK_BYTES;
    pthread_mutex_unlock(&scanner->lock);
    block_search(&scanner->blocks[slot], scanner->patterns, scanner->count);
    take_lock(scanner);
    scanner->is_searched[slot] = true;
    pthread_cond_broadcast(&scanner->changed);
}

static void *help(void *thing) {
    Scanner *scanner = thing;
    take_lock(scanner);
    while (!scanner->has_ended) work_or_wait(scanner);
    pthread_mutex_unlock(&scanner->lock);
    return NULL;
}

static void start_helpers(Scanner *scanner) {
    cpu_set_t allowed;
    size_t spare = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) - 1 : 0;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 19);
    while (scanner->helper_count < spare && scanner->helper_count < MOST_HELPERS &&
           pthread_create(&scanner->helpers[scanner->helper_count], &attributes, help, scanner) == 0)
        scanner->helper_count++;
    pthread_attr_destroy(&attributes);
}

/* Gives the current block back, and takes the next one, or NULL at the end. */
static Block *next_block(Scanner *scanner) {
    take_lock(scanner);
    if (scanner->current) {
        scanner->line_number += scanner->current->line_count;
        if (scanner->is_large[scanner->used_count % RING_BLOCKS]) block_free(scanner->current);
        if (++scanner->used_count == BLOCKS_BEFORE_HELP) start_helpers(scanner);
        pthread_cond_broadcast(&scanner->changed);
    }
    size_t slot = scanner->used_count % RING_BLOCKS;
    while (scanner->used_count == scanner->read_count ? !scanner->has_ended : !scanner->is_searched[slot])
        work_or_wait(scanner);
    Block *block = scanner->used_count < scanner->read_count ? &scanner->blocks[slot] : NULL;
    pthread_mutex_unlock(&scanner->lock);
    if (block && block->skips_first_line && !scanner->skipped_lines++) scanner->first_skipped = scanner->line_number;
    return block;
}

MatchResult scanner_next(Scanner *scanner, Hit *hit, Error *error) {
    for (Block *block = scanner->current; !block || !block_next_hit(block, scanner->patterns, hit);) {
        if (block && block->has_failed) {
            *error = block->error;
            if (block->failure_offset != SIZE_MAX)
                error_prefix(error, "line %llu: ",
                             (unsigned long long)scanner->line_number +
                                 count_lines(block->text.data, block->failure_offset));
            return MATCH_FAILED;
        }
        if (!(block = scanner->current = next_block(scanner))) return MATCH_NONE;
    }
    hit->first_line = scanner->line_number;
    return MATCH_FOUND;
}
