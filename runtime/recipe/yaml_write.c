/* libyaml does the quoting and the indentation. This file only chooses a style for each node. */
#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "base/json.h"
#include "base/text.h"
#include "recipe/yaml.h"

enum { LINE_WIDTH = 110, INDENT = 2 };

typedef struct {
    Arena *arena;
    yaml_emitter_t emitter;
} Writer;

/* Whether every reader takes the bare word for text. YAML 1.1, which many still follow, reads "no" as false. */
static bool can_be_plain(const Value *text) {
    static const char *const keywords[] = {"true", "false", "null", "yes", "no", "on", "off", "nan", "inf"};
    if (!isalpha((unsigned char)*text->text) && *text->text != '_' && *text->text != '/') return false;
    for (size_t i = 0; i < text->length; i++) {
        char byte = text->text[i];
        if (!isalnum((unsigned char)byte) && byte != '_' && byte != '.' && byte != '/' && byte != '-') return false;
    }
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!strcasecmp(text->text, keywords[i])) return false;
    return true;
}

static const Value *item_at(Arena *arena, const Value *container, size_t position) {
    if (container->kind == VALUE_SERIES) return value_number(arena, container->series[position]);
    return value_at(container, position);
}

/* About how many bytes a value takes on one line. The count stops once it is past the width of a line. */
static size_t flow_width(Arena *arena, const Value *value) {
    if (value->kind == VALUE_TEXT && can_be_plain(value)) return value->length;
    if (value_is_scalar(value)) return strlen(json_text(arena, value));
    size_t width = strlen("[]");
    for (size_t i = 0; i < value->length && width <= LINE_WIDTH; i++) {
        if (i) width += strlen(", ");
        if (value->kind == VALUE_MAP) width += flow_width(arena, value_key_at(value, i)) + strlen(": ");
        width += flow_width(arena, item_at(arena, value, i));
    }
    return width;
}

static bool write_scalar(Writer *writer, const Value *value) {
    Buffer text = {0};
    buffer_add_text(&text, "");
    yaml_scalar_style_t style = YAML_PLAIN_SCALAR_STYLE;
    if (value->kind == VALUE_TEXT) {
        utf8_add_repaired(&text, value->text, value->length);
        if (!can_be_plain(value)) style = YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    } else {
        json_write(&text, value, 0); /* YAML spells nulls, flags and numbers as JSON does. */
    }
    yaml_event_t event;
    bool ok = yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text.data, (int)text.length, 1, 1, style);
    buffer_free(&text);
    return ok && yaml_emitter_emit(&writer->emitter, &event);
}

static bool write_node(Writer *writer, const Value *value, size_t indent, size_t column);

static bool write_map(Writer *writer, const Value *map, size_t indent, yaml_mapping_style_t style) {
    yaml_event_t event;
    if (!yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, style)) return false;
    if (!yaml_emitter_emit(&writer->emitter, &event)) return false;
    for (size_t i = 0; i < map->length; i++) {
        const Value *key = value_key_at(map, i);
        size_t column = indent + flow_width(writer->arena, key) + strlen(":");
        if (!write_scalar(writer, key) || !write_node(writer, value_at(map, i), indent + INDENT, column)) return false;
    }
    return yaml_mapping_end_event_initialize(&event) && yaml_emitter_emit(&writer->emitter, &event);
}

static bool write_list(Writer *writer, const Value *list, size_t indent, yaml_sequence_style_t style) {
    yaml_event_t event;
    if (!yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, style)) return false;
    if (!yaml_emitter_emit(&writer->emitter, &event)) return false;
    for (size_t i = 0; i < list->length; i++)
        if (!write_node(writer, item_at(writer->arena, list, i), indent + INDENT, indent + strlen("-"))) return false;
    return yaml_sequence_end_event_initialize(&event) && yaml_emitter_emit(&writer->emitter, &event);
}

/* A container stays on the current line if it fits after `column`. If not, each member gets a line, at `indent`. */
static bool write_node(Writer *writer, const Value *value, size_t indent, size_t column) {
    if (value_is_scalar(value)) return write_scalar(writer, value);
    bool fits = column + flow_width(writer->arena, value) <= LINE_WIDTH;
    if (value->kind == VALUE_MAP)
        return write_map(writer, value, indent, fits ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
    return write_list(writer, value, indent, fits ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
}

static bool write_document(Writer *writer, const Value *root) {
    yaml_emitter_t *emitter = &writer->emitter;
    yaml_event_t event;
    if (!yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING)) return false;
    if (!yaml_emitter_emit(emitter, &event)) return false;
    if (!yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1)) return false;
    if (!yaml_emitter_emit(emitter, &event)) return false;
    /* The root is told that its line is full, so that each of its members gets a line. */
    if (!write_node(writer, root, 0, LINE_WIDTH)) return false;
    if (!yaml_document_end_event_initialize(&event, 1) || !yaml_emitter_emit(emitter, &event)) return false;
    return yaml_stream_end_event_initialize(&event) && yaml_emitter_emit(emitter, &event);
}

static int add_to_buffer(void *out, unsigned char *bytes, size_t length) {
    buffer_add(out, bytes, length);
    return 1;
}

bool yaml_write(Buffer *out, const Value *value, Error *error) {
    Writer writer = {.arena = arena_new()};
    bool ok = yaml_emitter_initialize(&writer.emitter);
    if (ok) {
        yaml_emitter_set_output(&writer.emitter, add_to_buffer, out);
        yaml_emitter_set_indent(&writer.emitter, INDENT);
        yaml_emitter_set_unicode(&writer.emitter, 1);
        yaml_emitter_set_width(&writer.emitter, -1); /* A long command is easier to read and to copy unfolded. */
        ok = write_document(&writer, value);
    }
    if (!ok)
        fail_system(error, "cannot write YAML: %s", writer.emitter.problem ? writer.emitter.problem : "out of memory");
    yaml_emitter_delete(&writer.emitter);
    arena_free(writer.arena);
    return ok;
}
