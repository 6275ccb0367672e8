#include <cjson/cJSON.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"

/* cJSON refuses NaN, so the word is replaced by a string of the same length, which keeps the columns of errors.
   Its one byte is never found in UTF-8, and in real strings it becomes another that is just as invalid. */
enum { OTHER_BAD_BYTE = 0xFC, NAN_MARK, INFINITY_MARK, NEGATIVE_INFINITY_MARK };

static bool fail_near(Error *error, const char *text, size_t offset, const char *problem) {
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < offset; i++) {
        if (text[i] != '\n') continue;
        line++;
        line_start = i + 1;
    }
    return fail_input(error, "%s at line %zu, column %zu", problem, line, offset - line_start + 1);
}

static long escaped_unit(const char *at) {
    if (at[0] != '\\' || at[1] != 'u') return -1;
    char digits[5] = {0};
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)at[2 + i])) return -1;
        digits[i] = at[2 + i];
    }
    return strtol(digits, NULL, 16);
}

/* Moves *cursor from an opening quote to the closing one, mending the escapes that cJSON misreads. */
static bool mend_string(char **cursor) {
    char *at = *cursor + 1;
    for (; *at && *at != '"'; at++) {
        if ((unsigned char)*at >= NAN_MARK) *at = (char)OTHER_BAD_BYTE;
        if (*at != '\\' || !at[1]) continue;
        long unit = escaped_unit(at);
        if (unit < 0 && at[1] == 'u') break;
        long low = unit >= 0xD800 && unit < 0xDC00 ? escaped_unit(at + 6) : -1;
        if (low >= 0xDC00 && low < 0xE000) at += 6;
        else if (unit == 0 || (unit >= 0xD800 && unit < 0xE000))
            for (int i = 0; i < 4; i++) at[2 + i] = "FFFD"[i];
        at++;
    }
    *cursor = at;
    return *at == '"';
}

static void mark_if_not_finite(char *at) {
    const char *word = at + (*at == '-');
    bool is_nan = !strncasecmp(word, "nan", 3);
    if (!is_nan && strncasecmp(word, "inf", 3) != 0) return;
    size_t length = (size_t)(word - at) + (strncasecmp(word, "infinity", 8) ? 3 : 8);
    char mark = (char)(is_nan ? NAN_MARK : *at == '-' ? NEGATIVE_INFINITY_MARK : INFINITY_MARK);
    memset(at, ' ', length);
    at[0] = at[2] = '"';
    at[1] = mark;
}

static bool mend(char *text, size_t length, Error *error) {
    int depth = 0;
    for (char *at = text; at < text + length; at++) {
        if (*at == '[' || *at == '{') {
            if (++depth > JSON_MAX_DEPTH)
                return fail_near(error, text, (size_t)(at - text), "JSON nested past the limit of 256 levels");
        } else if (*at == ']' || *at == '}') {
            depth--;
        } else if (*at == '"') {
            if (!mend_string(&at)) return fail_near(error, text, (size_t)(at - text), "a broken string in the JSON");
        } else if (*at == '-' || *at >= 'I') {
            mark_if_not_finite(at);
            if (*at == '"') at += 2;
        }
    }
    return true;
}

/* Frees each child once it is converted, so that the two trees never stand whole side by side. */
static const Value *convert(Arena *arena, cJSON *node) {
    if (cJSON_IsBool(node)) return value_flag(arena, cJSON_IsTrue(node));
    if (cJSON_IsNumber(node)) return value_number(arena, node->valuedouble);
    if (cJSON_IsString(node)) {
        unsigned char mark = (unsigned char)node->valuestring[0];
        if (mark < NAN_MARK) return value_text(arena, node->valuestring);
        return value_number(arena, mark == NAN_MARK ? NAN : mark == INFINITY_MARK ? INFINITY : -INFINITY);
    }
    if (cJSON_IsNull(node)) return value_new(arena, VALUE_NULL);
    Value *container = cJSON_IsArray(node) ? value_list(arena) : value_map(arena);
    for (cJSON *child; (child = node->child); cJSON_Delete(cJSON_DetachItemViaPointer(node, child))) {
        if (container->kind == VALUE_MAP) value_put(container, child->string, convert(arena, child));
        else value_push(container, convert(arena, child));
    }
    return container;
}

const Value *json_parse(Arena *arena, const char *text, size_t length, Error *error) {
    if (length > JSON_MAX_BYTES) {
        fail_input(error, "the JSON is larger than the limit of 1 GiB");
        return NULL;
    }
    Buffer copy = {0};
    buffer_add(&copy, text, length);
    cJSON *root = NULL;
    if (mend(copy.data, length, error)) {
        const char *end = copy.data;
        root = cJSON_ParseWithLengthOpts(copy.data, length + 1, &end, true);
        size_t offset = (size_t)(end - copy.data);
        if (!root) fail_near(error, copy.data, offset, offset >= length ? "the JSON ends too early" : "bad JSON");
    }
    buffer_free(&copy);
    const Value *value = root ? convert(arena, root) : NULL;
    cJSON_Delete(root);
    return value;
}
