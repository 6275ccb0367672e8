/* Reading the cases takes as long as writing them, so a second thread reads the next batch meanwhile. */
#include "analysis/result_json.h"

#include <pthread.h>

#include "base/json.h"

enum { BATCH_TRIALS = 10000, BATCH_TREES = 2000, BATCH_NUMBERS = 200000, MOST_HELD_BYTES = 4 << 20 };

typedef struct {
    Arena *arena;
    CaseTree trees[BATCH_TREES];
    size_t count;
    bool is_large; /* so no other batch may be in memory beside it */
} Batch;

typedef struct {
    Store *store;
    const Result *result;
    ReadDepth depth;
    const TreeListing *next, *end;
    Batch *batch; /* that is being filled */
    bool ok;
    Error *error;
    pthread_t thread;
    bool has_thread;
} Reader;

typedef struct {
    Reader *reader;
    TextSink *sink;
    void *context;
    Buffer text;
    Arena *outline_arena, *trial_arena;
    size_t case_count;
} Writer;

/* The part of a batch that a tree fills. */
static double weight_of(const CaseTree *tree) {
    double weight = 0;
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        for (const Trial *trial = member->trials; trial < member->trials + member->trial_count; trial++) {
            weight += 1.0 / BATCH_TRIALS;
            for (size_t i = 0; i < trial->sample_count; i++)
                weight += (double)trial->samples[i].series_count / BATCH_NUMBERS;
        }
    }
    return weight;
}

static void *read_batch(void *thing) {
    Reader *reader = thing;
    Batch *batch = reader->batch;
    double weight = 0;
    for (; reader->ok && reader->next < reader->end && batch->count < BATCH_TREES && weight < 1; reader->next++) {
        CaseTree *tree = &batch->trees[batch->count++];
        *tree = (CaseTree){.arena = batch->arena};
        reader->ok =
            result_read_case_tree(reader->store, reader->result, reader->next->row, reader->depth, tree, reader->error);
        weight += weight_of(tree);
    }
    batch->is_large = weight > 2;
    return NULL;
}

static void await_reader(Reader *reader) {
    if (reader->has_thread) pthread_join(reader->thread, NULL);
    reader->has_thread = false;
}

/* The store serves one thread at a time, and the sink may use it. */
static bool hand_over(Writer *writer) {
    await_reader(writer->reader);
    bool ok = writer->sink(writer->context, &writer->text);
    buffer_cut(&writer->text, 0);
    return ok;
}

static bool write_trials(Writer *writer, const Case *owner) {
    buffer_add_byte(&writer->text, '[');
    for (size_t i = 0; i < owner->trial_count; i++) {
        if (i) buffer_add_byte(&writer->text, ',');
        json_write(&writer->text, trial_to_value(writer->trial_arena, &owner->trials[i], &owner->metrics), 0);
        arena_reset(writer->trial_arena);
        if (writer->text.length >= MOST_HELD_BYTES && !hand_over(writer)) return false;
    }
    buffer_add_byte(&writer->text, ']');
    return true;
}

static bool write_case(Writer *writer, const Case *member) {
    arena_reset(writer->outline_arena);
    const Value *outline = case_outline_to_value(writer->outline_arena, member);
    size_t trials = value_find(outline, "trials");
    buffer_add_text(&writer->text, writer->case_count++ ? ",\n" : "\n");
    for (size_t i = 0; i < outline->length; i++) {
        buffer_add_byte(&writer->text, i ? ',' : '{');
        json_write(&writer->text, value_key_at(outline, i), 0);
        buffer_add_byte(&writer->text, ':');
        if (i != trials) json_write(&writer->text, value_at(outline, i), 0);
        else if (!write_trials(writer, member)) return false;
    }
    buffer_add_byte(&writer->text, '}');
    return true;
}

static bool write_batch(Writer *writer, const Batch *batch) {
    for (const CaseTree *tree = batch->trees; tree < batch->trees + batch->count; tree++)
        for (size_t i = 0; i < tree->count; i++)
            if (!write_case(writer, &tree->cases[i])) return false;
    return hand_over(writer);
}

static bool write_batches(Writer *writer, Batch *current, Batch *other) {
    Reader *reader = writer->reader;
    for (;;) {
        reader->batch = current;
        if (!current->count) read_batch(reader);
        if (!reader->ok || !current->count) return reader->ok;
        reader->batch = other;
        bool reads_ahead = reader->next < reader->end && !current->is_large;
        reader->has_thread = reads_ahead && pthread_create(&reader->thread, NULL, read_batch, reader) == 0;
        bool ok = write_batch(writer, current);
        await_reader(reader);
        if (!ok) return false;
        arena_reset(current->arena);
        current->count = 0;
        Batch *emptied = current;
        current = other;
        other = emptied;
    }
}

bool result_write_cases(Store *store, const Result *result, ReadDepth depth, const TreeListing *trees, size_t count,
                        TextSink *sink, void *context, Error *error) {
    Reader reader = {store, result, depth, trees, count ? trees + count : trees, .ok = true, .error = error};
    Writer writer = {&reader, sink, context, .outline_arena = arena_new(), .trial_arena = arena_new()};
    Batch first = {arena_new()}, second = {arena_new()};
    buffer_add_byte(&writer.text, '[');
    bool ok = write_batches(&writer, &first, &second);
    buffer_add_byte(&writer.text, ']');
    ok = ok && hand_over(&writer);
    arena_free(first.arena);
    arena_free(second.arena);
    arena_free(writer.outline_arena);
    arena_free(writer.trial_arena);
    buffer_free(&writer.text);
    return ok;
}
