/* pprof's profile.proto, which Go writes. Its default kind of sample is read. */
#include <stdlib.h>

#include "base/text.h"
#include "profile/formats.h"

enum { MAX_BYTES = 256 << 20, MOST_FRAMES = 4096 };
enum { WIRE_NUMBER = 0, WIRE_EIGHT_BYTES = 1, WIRE_BYTES = 2, WIRE_FOUR_BYTES = 5 };
/* The numbers of the fields that are read. */
enum {
    PROFILE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DEFAULT = 14
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    ID = 1,
    LOCATION_LINE = 4,
    FUNCTION_NAME = 2
};

typedef struct {
    const unsigned char *at, *end;
} Bytes;

typedef struct {
    uint64_t number, value;
    Bytes bytes; /* `at` is NULL unless the field has bytes in place of a value */
} WireField;

typedef struct {
    uint64_t id;
    Bytes message;
} Entry;

typedef struct {
    Entry *items;
    size_t count;
} Entries;

typedef struct {
    Arena *arena;
    Stacks *stacks;
    bool is_broken;
    Entries types, locations, functions, strings;
    uint64_t default_type;
} Pprof;

static uint64_t read_varint(Pprof *pprof, Bytes *bytes) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
        unsigned char byte = *bytes->at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
    pprof->is_broken = true;
    return 0;
}

/* False at the end of the message. */
static bool next_field(Pprof *pprof, Bytes *message, WireField *field) {
    if (pprof->is_broken || message->at == message->end) return false;
    uint64_t tag = read_varint(pprof, message), wire = tag & 7, length = 0;
    *field = (WireField){.number = tag >> 3};
    if (wire == WIRE_NUMBER) field->value = read_varint(pprof, message);
    else if (wire == WIRE_BYTES) length = read_varint(pprof, message);
    else if (wire == WIRE_EIGHT_BYTES) length = 8;
    else if (wire == WIRE_FOUR_BYTES) length = 4;
    else pprof->is_broken = true;
    if (length > (uint64_t)(message->end - message->at)) pprof->is_broken = true;
    if (pprof->is_broken) return false;
    if (wire == WIRE_BYTES) field->bytes = (Bytes){message->at, message->at + length};
    message->at += length;
    return true;
}

static uint64_t value_of(Pprof *pprof, Bytes message, uint64_t number) {
    for (WireField field; next_field(pprof, &message, &field);)
        if (field.number == number) return field.value;
    return 0;
}

/* A repeated number comes packed into bytes, or as a field for each. */
static size_t values_of(Pprof *pprof, Bytes message, uint64_t number, uint64_t *values) {
    size_t count = 0;
    for (WireField field; count < MOST_FRAMES && next_field(pprof, &message, &field);) {
        if (field.number != number) continue;
        if (!field.bytes.at) values[count++] = field.value;
        while (count < MOST_FRAMES && field.bytes.at != field.bytes.end && !pprof->is_broken)
            values[count++] = read_varint(pprof, &field.bytes);
    }
    return count;
}

static int by_id(const void *left, const void *right) {
    uint64_t first = ((const Entry *)left)->id, second = ((const Entry *)right)->id;
    return (first > second) - (first < second);
}

static Bytes find(Pprof *pprof, Entries entries, uint64_t id) {
    const Entry *found =
        entries.items ? bsearch(&(Entry){id}, entries.items, entries.count, sizeof *found, by_id) : NULL;
    if (!found) pprof->is_broken = true;
    return found ? found->message : (Bytes){0};
}

static void add_entry(const Pprof *pprof, Entries *entries, uint64_t id, Bytes message) {
    *ARENA_APPEND(pprof->arena, entries->items, entries->count) = (Entry){id, message};
}

static void read_tables(Pprof *pprof, Bytes file) {
    for (WireField field; next_field(pprof, &file, &field);) {
        Bytes bytes = field.bytes;
        if (field.number == PROFILE_TYPE) add_entry(pprof, &pprof->types, value_of(pprof, bytes, TYPE_NAME), bytes);
        if (field.number == PROFILE_LOCATION) add_entry(pprof, &pprof->locations, value_of(pprof, bytes, ID), bytes);
        if (field.number == PROFILE_FUNCTION) add_entry(pprof, &pprof->functions, value_of(pprof, bytes, ID), bytes);
        if (field.number == PROFILE_STRING) add_entry(pprof, &pprof->strings, pprof->strings.count, bytes);
        if (field.number == PROFILE_DEFAULT) pprof->default_type = field.value;
    }
    if (pprof->locations.items) qsort(pprof->locations.items, pprof->locations.count, sizeof(Entry), by_id);
    if (pprof->functions.items) qsort(pprof->functions.items, pprof->functions.count, sizeof(Entry), by_id);
}

/* A location has a line for each function that was inlined there, and the last is the caller of the others. */
static size_t descend(Pprof *pprof, size_t node, Bytes location) {
    enum { MOST_INLINED = 256 };
    size_t names[MOST_INLINED], count = 0;
    for (WireField field; count < MOST_INLINED && next_field(pprof, &location, &field);) {
        if (field.number != LOCATION_LINE) continue;
        Bytes function = find(pprof, pprof->functions, value_of(pprof, field.bytes, ID));
        Bytes name = find(pprof, pprof->strings, value_of(pprof, function, FUNCTION_NAME));
        names[count++] = stacks_name(pprof->stacks, (const char *)name.at, (size_t)(name.end - name.at));
    }
    if (!count) names[count++] = stacks_unknown(pprof->stacks, NULL);
    while (count) node = stacks_child(pprof->stacks, node, names[--count]);
    return node;
}

static size_t chosen_type(const Pprof *pprof) {
    for (size_t i = 0; pprof->default_type && i < pprof->types.count; i++)
        if (pprof->types.items[i].id == pprof->default_type) return i;
    return pprof->types.count - 1;
}

/* Sets the stacks' unit, and gives what a value must be multiplied by to be in it. */
static double take_unit(Pprof *pprof, Bytes type) {
    static const char *const times[] = {"seconds", "milliseconds", "microseconds", "nanoseconds", NULL};
    static const double seconds[] = {1, 1e-3, 1e-6, 1e-9};
    Bytes name = find(pprof, pprof->strings, value_of(pprof, type, TYPE_UNIT));
    const char *unit =
        name.at ? arena_bytes(pprof->stacks->arena, (const char *)name.at, (size_t)(name.end - name.at)) : "";
    int time = text_index(unit, times);
    if (time >= 0) unit = "s";
    pprof->stacks->unit = text_equal(unit, "bytes") ? "B" : unit;
    return time >= 0 ? seconds[time] : 1;
}

static void read_samples(Pprof *pprof, Bytes file) {
    size_t type = chosen_type(pprof);
    double scale = take_unit(pprof, pprof->types.items[type].message);
    uint64_t *values = arena_allocate(pprof->arena, MOST_FRAMES * sizeof *values);
    for (WireField field; next_field(pprof, &file, &field);) {
        if (field.number != PROFILE_SAMPLE) continue;
        if (values_of(pprof, field.bytes, SAMPLE_VALUE, values) <= type) pprof->is_broken = true;
        double cost = scale * (double)(int64_t)values[type % MOST_FRAMES];
        size_t node = STACKS_ROOT;
        for (size_t depth = values_of(pprof, field.bytes, SAMPLE_LOCATION, values); depth--;)
            node = descend(pprof, node, find(pprof, pprof->locations, values[depth]));
        if (cost > 0) stacks_add(pprof->stacks, node, cost);
    }
}

bool read_pprof(Stacks *stacks, Input *input, Error *error) {
    Buffer content = {0};
    buffer_add_text(&content, "");
    Pprof pprof = {.arena = arena_new(), .stacks = stacks};
    bool ok = input_read_all(input, MAX_BYTES, &content, error);
    Bytes file = {(unsigned char *)content.data, (unsigned char *)content.data + content.length};
    if (ok) read_tables(&pprof, file);
    if (ok && pprof.types.items) read_samples(&pprof, file);
    if (ok && (pprof.is_broken || !pprof.types.items))
        ok = fail_input(error, "it is damaged, or is no profile of pprof");
    arena_free(pprof.arena);
    buffer_free(&content);
    return ok;
}
