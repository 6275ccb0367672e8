#include "recipe/yaml.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/text.h"

typedef struct {
    const Value *value;
    Budget size;
    int height;
} Anchor;

typedef struct {
    Arena *arena;
    const Source *source;
    Budget *budget;
    Error *error;
    yaml_parser_t parser;
    yaml_event_t event;
    Anchor *anchors; /* of finished nodes only, so that no alias can form a cycle */
    size_t anchor_count;
    Value *anchor_positions;
    int deepest;
} Reader;

bool budget_spend(Budget *budget, size_t nodes, size_t bytes, const Value *place, Error *error) {
    budget->nodes += nodes;
    budget->bytes += bytes;
    if (budget->nodes <= RECIPE_MAX_NODES && budget->bytes <= RECIPE_MAX_BYTES) return true;
    return fail_at(error, place, "the recipe is past the limit of %s, once aliases and includes are expanded",
                   budget->nodes > RECIPE_MAX_NODES ? "1,000,000 nodes" : "16 MiB");
}

static Value place_of(const Reader *reader, yaml_mark_t mark) {
    return (Value){.source = reader->source, .line = (uint32_t)mark.line + 1, .column = (uint32_t)mark.column + 1};
}

/* An encoding error comes with a byte offset, not a mark. */
static yaml_mark_t mark_at_offset(const Source *source, size_t offset) {
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < offset && i < source->length; i++) {
        mark.column += (source->text[i] & 0xC0) != 0x80;
        if (source->text[i] == '\n') mark = (yaml_mark_t){.line = mark.line + 1};
    }
    return mark;
}

static bool fail_to_parse(Reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    Error *error = reader->error;
    bool is_encoding = parser->error == YAML_READER_ERROR;
    Value place =
        place_of(reader, is_encoding ? mark_at_offset(reader->source, parser->problem_offset) : parser->problem_mark);
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->context)
        fail_at(error, &place, "%s, %s from line %zu", problem, parser->context, parser->context_mark.line + 1);
    else fail_at(error, &place, "%s", problem);

    const char *at = reader->source->text, *end = at + reader->source->length;
    for (size_t i = 0; i < parser->problem_mark.index && at < end; i++) utf8_next(&at, end);
    if (is_encoding)
        return error_hint(error, "save the file as UTF-8, without colour codes; UTF-16 needs its byte order mark");
    if (*at == '\t' || strstr(problem, "tab"))
        return error_hint(error, "YAML is indented with spaces, and here is a tab");
    if (strstr(problem, "unknown escape"))
        return error_hint(error, "put a regex in 'single quotes', where \\ is an ordinary character");
    return error_hint(
        error, "text that holds \": \" or \" #\", or starts with one of { [ \" ' * & @ `, needs quotes around it");
}

static bool advance(Reader *reader) {
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || fail_to_parse(reader);
}

static const Value *read_node(Reader *reader, int depth);

static bool reach_depth(Reader *reader, int depth, const Value *place) {
    if (depth > reader->deepest) reader->deepest = depth;
    return depth <= RECIPE_MAX_DEPTH ||
           fail_at(reader->error, place, "nested past the limit of %d levels", RECIPE_MAX_DEPTH);
}

static const Value *read_alias(Reader *reader, int depth, const Value *place) {
    const char *name = (const char *)reader->event.data.alias.anchor;
    const Value *position = value_get(reader->anchor_positions, name);
    if (!position) {
        fail_at(reader->error, place, "there is no anchor \"%s\" that ends before this alias", name);
        error_suggest_key(reader->error, name, reader->anchor_positions);
        return NULL;
    }
    const Anchor *anchor = &reader->anchors[(size_t)position->number];
    bool fits = reach_depth(reader, depth + anchor->height, place) &&
                budget_spend(reader->budget, anchor->size.nodes, anchor->size.bytes, place, reader->error);
    return fits ? anchor->value : NULL;
}

static Value *read_scalar(Reader *reader, const Value *place) {
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t length = reader->event.data.scalar.length;
    if (strlen(text) != length) {
        fail_at(reader->error, place, "a recipe cannot hold a NUL character");
        return NULL;
    }
    bool is_plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                    !text_equal((const char *)reader->event.data.scalar.tag, YAML_STR_TAG);
    return is_plain ? value_word(reader->arena, text, length) : value_bytes(reader->arena, text, length);
}

static bool read_list(Reader *reader, Value *list, int depth) {
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) return true;
        const Value *item = read_node(reader, depth);
        if (!item) break;
        value_push(list, item);
    }
    return false;
}

/* What is there already wins: keys written out, and earlier maps of a list. */
static bool merge_into(Value *map, const Value *merged, Error *error) {
    for (size_t i = 0; merged->kind == VALUE_LIST && i < merged->length; i++)
        if (!merge_into(map, value_at(merged, i), error)) return false;
    for (size_t i = 0; merged->kind == VALUE_MAP && i < merged->length; i++)
        if (!value_get(map, value_key_at(merged, i)->text))
            value_set(map, value_key_at(merged, i), value_at(merged, i));
    return !value_is_scalar(merged) || fail_at(error, merged, "<< takes a map, or a list of maps");
}

static bool read_map(Reader *reader, Value *map, int depth) {
    Value *written = value_map(reader->arena); /* only needed once a merge has put other keys in `map` */
    bool has_merged = false;
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) return true;
        bool is_plain =
            reader->event.type == YAML_SCALAR_EVENT && reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        const Value *key = read_node(reader, depth);
        if (key && !value_is_scalar(key)) {
            fail_at(reader->error, map, "a key must be text");
            return error_hint(reader->error, "a value that starts with {{ needs quotes around it");
        }
        const Value *value = key && advance(reader) ? read_node(reader, depth) : NULL;
        if (!value) break;
        if (is_plain && !strcmp(key->text, "<<")) {
            if (!has_merged) written = value_overlay(reader->arena, map, NULL);
            has_merged = true;
            if (!merge_into(map, value, reader->error)) break;
            continue;
        }
        const Value *own = has_merged ? written : map;
        size_t earlier = value_find(own, key->text);
        if (earlier != SIZE_MAX)
            return fail_at(reader->error, key, "the key \"%s\" is repeated; it is first on line %u", key->text,
                           value_key_at(own, earlier)->line);
        if (has_merged) value_set(written, key, value);
        value_set(map, key, value);
    }
    return false;
}

/* Reads the node that starts with the current event, and leaves its last event current. */
static const Value *read_node(Reader *reader, int depth) {
    const yaml_event_t *event = &reader->event;
    Value place = place_of(reader, event->start_mark);
    if (event->type == YAML_ALIAS_EVENT) return read_alias(reader, depth, &place);

    bool is_scalar = event->type == YAML_SCALAR_EVENT, is_list = event->type == YAML_SEQUENCE_START_EVENT;
    const yaml_char_t *anchor = is_scalar ? event->data.scalar.anchor
                                : is_list ? event->data.sequence_start.anchor
                                          : event->data.mapping_start.anchor;
    const yaml_char_t *tag = is_scalar ? event->data.scalar.tag
                             : is_list ? event->data.sequence_start.tag
                                       : event->data.mapping_start.tag;
    if (tag && !text_starts((const char *)tag, "tag:yaml.org,")) { /* `! grep -q x` would lose its meaning */
        fail_at(reader->error, &place, "\"%s\" is a YAML tag, which tare does not know", tag);
        error_hint(reader->error, "a value that starts with ! needs quotes around it");
        return NULL;
    }
    const char *name = arena_text(reader->arena, (const char *)anchor);
    Budget before = *reader->budget;
    int deepest_before = reader->deepest;
    reader->deepest = depth;
    if (!budget_spend(reader->budget, 1, is_scalar ? event->data.scalar.length : 0, &place, reader->error)) return NULL;
    Value *value = is_scalar ? read_scalar(reader, &place) : value_new(reader->arena, is_list ? VALUE_LIST : VALUE_MAP);
    if (!value) return NULL;
    value_copy_place(value, &place);
    if (!is_scalar &&
        !(reach_depth(reader, depth + 1, value) && (is_list ? read_list : read_map)(reader, value, depth + 1)))
        return NULL;
    if (name) {
        Budget size = {reader->budget->nodes - before.nodes, reader->budget->bytes - before.bytes};
        value_put_number(reader->anchor_positions, name, (double)reader->anchor_count);
        *ARENA_APPEND(reader->arena, reader->anchors, reader->anchor_count) =
            (Anchor){value, size, reader->deepest - depth};
    }
    if (deepest_before > reader->deepest) reader->deepest = deepest_before;
    return value;
}

static const Value *read_document(Reader *reader) {
    const Value *root = NULL;
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT) return root ? root : value_new(reader->arena, VALUE_NULL);
        if (reader->event.type != YAML_DOCUMENT_START_EVENT) continue;
        Value place = place_of(reader, reader->event.start_mark);
        const Value *document = advance(reader) ? read_node(reader, 0) : NULL;
        if (!document) break;
        if (document->kind == VALUE_NULL) continue; /* a stray `---` */
        if (root) {
            fail_at(reader->error, &place, "a second document starts here, and only one can be read");
            break;
        }
        root = document;
    }
    return NULL;
}

/* JSON writes a character past U+FFFF as two escapes, which YAML refuses. Each pair becomes YAML's one escape. */
static void join_surrogates(const Source *source, Buffer *out) {
    for (const char *at = source->text, *end = at + source->length; at < end;) {
        size_t length = *at == '\\' && at + 1 < end ? 2 : 1;
        if (end - at >= 12 && text_starts(at, "\\u") && text_starts(at + 6, "\\u")) {
            char digits[] = {at[2], at[3], at[4], at[5], '\0', at[8], at[9], at[10], at[11], '\0'};
            unsigned long high = strtoul(digits, NULL, 16) - 0xD800, low = strtoul(digits + 5, NULL, 16) - 0xDC00;
            if (high < 0x400 && low < 0x400) {
                buffer_format(out, "\\U%08lx", 0x10000 + (high << 10) + low);
                at += 12;
                continue;
            }
        }
        buffer_add(out, at, length);
        at += length;
    }
}

const Value *yaml_read(Arena *arena, const Source *source, Budget *budget, Error *error) {
    Reader reader = {
        .arena = arena, .source = source, .budget = budget, .error = error, .anchor_positions = value_map(arena)};
    Buffer joined = {0};
    if (text_starts(source->text + strspn(source->text, " \t\r\n"), "{") && strstr(source->text, "\\u"))
        join_surrogates(source, &joined);
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)(joined.data ? joined.data : source->text),
                                 joined.data ? joined.length : source->length);
    const Value *root = read_document(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    buffer_free(&joined);
    return root;
}
