#include <math.h>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"

static bool is_plain(char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; }

/* Nearly every text needs no escape, and is copied in one go. False, with nothing added, for any other. */
static bool write_plain_string(Buffer *out, const char *text, size_t length) {
    char *at = buffer_reserve(out, length + 2);
    for (size_t i = 0; i < length; i++) {
        if (!is_plain(text[i])) return false;
        at[i + 1] = text[i];
    }
    at[0] = at[length + 1] = '"';
    buffer_cut(out, out->length + length + 2);
    return true;
}

static void write_string(Buffer *out, const char *text, size_t length) {
    if (write_plain_string(out, text, length)) return;
    buffer_add_byte(out, '"');
    for (const char *end = text + length; text < end;) {
        const char *plain = text;
        while (text < end && is_plain(*text)) text++;
        buffer_add(out, plain, (size_t)(text - plain));
        if (text == end) break;
        uint32_t character = utf8_next(&text, end);
        if (character == '"' || character == '\\') buffer_format(out, "\\%c", (char)character);
        else if (character == '\n') buffer_add_text(out, "\\n");
        else if (character == '\t') buffer_add_text(out, "\\t");
        else if (character < 0xA0 || character == 0x2028 || character == 0x2029)
            buffer_format(out, "\\u%04x", character);
        else utf8_add(out, character);
    }
    buffer_add_byte(out, '"');
}

static void write_number(Buffer *out, double number) {
    buffer_add_text(out, isfinite(number) ? number_format(number).text : "null");
}

static void write_break(Buffer *out, int indent, int level) {
    if (indent) buffer_format(out, "\n%*s", indent * level, "");
}

static void write_value(Buffer *out, const Value *value, int indent, int level) {
    if (!value || value->kind == VALUE_NULL) {
        buffer_add_text(out, "null");
    } else if (value->kind == VALUE_FLAG) {
        buffer_add_text(out, value->number ? "true" : "false");
    } else if (value->kind == VALUE_NUMBER) {
        write_number(out, value->number);
    } else if (value->kind == VALUE_TEXT) {
        write_string(out, value->text, value->length);
    } else {
        bool is_map = value->kind == VALUE_MAP;
        buffer_add_byte(out, is_map ? '{' : '[');
        for (size_t i = 0; i < value->length; i++) {
            if (i) buffer_add_byte(out, ',');
            write_break(out, indent, level + 1);
            if (is_map) {
                write_string(out, value_key_at(value, i)->text, value_key_at(value, i)->length);
                buffer_add_byte(out, ':');
                if (indent) buffer_add_byte(out, ' ');
            }
            if (value->kind == VALUE_SERIES) write_number(out, value->series[i]);
            else write_value(out, value_at(value, i), indent, level + 1);
        }
        if (value->length) write_break(out, indent, level);
        buffer_add_byte(out, is_map ? '}' : ']');
    }
}

void json_write(Buffer *out, const Value *value, int indent) { write_value(out, value, indent, 0); }

char *json_text(Arena *arena, const Value *value) {
    Buffer out = {0};
    json_write(&out, value, 0);
    return buffer_finish(&out, arena);
}
