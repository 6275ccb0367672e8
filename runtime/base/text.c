#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>

enum { ESCAPE = 0x1B, LONGEST_COMPARED = 128 };

bool text_equal(const char *left, const char *right) { return left && right ? !strcmp(left, right) : left == right; }
bool text_starts(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

bool text_ends(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

int text_index(const char *text, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (text && *text == *words[i] && !strcmp(text, words[i])) return i;
    return -1;
}

uint64_t text_hash_more(uint64_t hash, const char *bytes, size_t length) { /* FNV-1a */
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3U;
    return hash;
}

uint64_t text_hash(const char *bytes, size_t length) {
    uint64_t hash = text_hash_more(0xcbf29ce484222325U, bytes, length);
    return hash ^ hash >> 32; /* its low bits are the weak ones */
}

static bool is_surrogate(uint32_t character) { return character >= 0xD800 && character < 0xE000; }

uint32_t utf8_next(const char **cursor, const char *end) {
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    uint32_t character = (unsigned char)*(*cursor)++;
    if (character < 0x80) return character;
    int more = character >= 0xF0 ? 3 : character >= 0xE0 ? 2 : 1;
    if (character < 0xC0 || character > 0xF4 || end - *cursor < more) return REPLACEMENT_CHARACTER;
    character &= 0x3FU >> more;
    for (int i = 0; i < more; i++) {
        if (((*cursor)[i] & 0xC0) != 0x80) return REPLACEMENT_CHARACTER;
        character = character << 6 | ((unsigned char)(*cursor)[i] & 0x3FU);
    }
    if (character < smallest[more] || character > 0x10FFFF || is_surrogate(character)) return REPLACEMENT_CHARACTER;
    *cursor += more;
    return character;
}

void utf8_add(Buffer *out, uint32_t character) {
    static const unsigned char lead[] = {0, 0xC0, 0xE0, 0xF0};
    size_t more = (size_t)(character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(lead[more] | character >> 6 * more)};
    for (size_t i = 1; i <= more; i++) bytes[i] = 0x80 | (character >> 6 * (more - i) & 0x3F);
    buffer_add(out, bytes, more + 1);
}

bool text_is_ascii(const char *bytes, size_t length) {
    uint64_t all = 0, words[4];
    size_t at = 0;
    for (; at + sizeof words <= length; at += sizeof words) {
        memcpy(words, bytes + at, sizeof words);
        all |= words[0] | words[1] | words[2] | words[3];
    }
    for (; at < length; at++) all |= (unsigned char)bytes[at];
    return !(all & 0x8080808080808080U);
}

bool utf8_is_valid(const char *bytes, size_t length) {
    if (text_is_ascii(bytes, length)) return true;
    for (const char *cursor = bytes, *end = bytes + length; cursor < end;) {
        const char *start = cursor;
        if (utf8_next(&cursor, end) == REPLACEMENT_CHARACTER && cursor == start + 1) return false;
    }
    return true;
}

void utf8_add_repaired(Buffer *out, const char *bytes, size_t length) {
    for (const char *end = bytes + length; bytes < end;) utf8_add(out, utf8_next(&bytes, end));
}

static uint32_t utf16_unit(const char *bytes, bool big_endian) {
    return (uint32_t)(unsigned char)bytes[!big_endian] << 8 | (unsigned char)bytes[big_endian];
}

size_t utf8_add_utf16(Buffer *out, const char *bytes, size_t length, bool big_endian) {
    size_t at = 0;
    for (; at + 2 <= length; at += 2) {
        uint32_t character = utf16_unit(bytes + at, big_endian);
        if (character >= 0xD800 && character < 0xDC00) {
            if (at + 4 > length) break;
            uint32_t low = utf16_unit(bytes + at + 2, big_endian);
            if (low >= 0xDC00 && low < 0xE000) {
                character = 0x10000 + ((character - 0xD800) << 10) + (low - 0xDC00);
                at += 2;
            }
        }
        utf8_add(out, is_surrogate(character) ? REPLACEMENT_CHARACTER : character);
    }
    return at;
}

void text_decode_marked(Buffer *text) {
    if (!text->data) return;
    bool big_endian = text_starts(text->data, "\xFE\xFF");
    if (big_endian || text_starts(text->data, "\xFF\xFE")) {
        Buffer decoded = {0};
        buffer_add_text(&decoded, "");
        utf8_add_utf16(&decoded, text->data + 2, text->length - 2, big_endian);
        buffer_free(text);
        *text = decoded;
    } else if (text_starts(text->data, "\xEF\xBB\xBF")) {
        memmove(text->data, text->data + 3, text->length - 3);
        buffer_cut(text, text->length - 3);
    }
}

/* `at` is just past an ESC. The three forms are those of ECMA-48: control sequence, string, and short. */
static const char *skip_escape(const char *at, const char *end) {
    if (at < end && *at == ']') {
        for (const char *stop = at; stop < end && *stop != '\n' && *stop != '\r'; stop++) {
            if (*stop == '\a') return stop + 1;
            if (*stop == ESCAPE) return stop; /* the terminator is a short sequence of its own */
        }
    }
    bool is_control_sequence = at < end && *at == '[';
    char first_final = is_control_sequence ? 0x40 : 0x30;
    at += is_control_sequence;
    while (at < end && *at >= ' ' && *at < first_final) at++;
    return at < end && *at >= first_final && *at <= '~' ? at + 1 : at;
}

size_t text_strip_escapes(char *bytes, size_t length) {
    const char *end = bytes + length;
    char *out = memchr(bytes, ESCAPE, length);
    if (!out) return length;
    for (const char *at = out; at < end;) {
        at = skip_escape(at + 1, end);
        const char *next = memchr(at, ESCAPE, (size_t)(end - at));
        size_t kept = (size_t)((next ? next : end) - at);
        memmove(out, at, kept);
        out += kept;
        at += kept;
    }
    return (size_t)(out - bytes);
}

void text_add_printable(Buffer *out, const char *bytes, size_t length, bool keep_line_ends) {
    for (const char *end = bytes + length; bytes < end;) {
        uint32_t character = utf8_next(&bytes, end);
        if (character == '\n') buffer_add_text(out, keep_line_ends ? "\n" : "\\n");
        else if (character == '\t') buffer_add_byte(out, ' ');
        else if (character < ' ' || (character >= 0x7F && character < 0xA0)) buffer_format(out, "\\x%02x", character);
        else utf8_add(out, character);
    }
}

size_t text_fit(const char *bytes, size_t length, size_t columns, size_t *width) {
    const char *fits = bytes, *end = bytes + length;
    *width = 0;
    for (const char *next = bytes; next < end; fits = next) {
        int cells = wcwidth((wchar_t)utf8_next(&next, end));
        size_t added = cells < 0 ? 1 : (size_t)cells;
        if (*width + added > columns) break;
        *width += added;
    }
    return (size_t)(fits - bytes);
}

/* Edits from one name to the other, without regard to case; swapping neighbours is one edit. */
static size_t edit_distance(const char *left, const char *right) {
    size_t rows[3][LONGEST_COMPARED + 1] = {{0}};
    size_t height = strnlen(left, LONGEST_COMPARED), width = strnlen(right, LONGEST_COMPARED);
    for (size_t i = 0; i <= height; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= width; j++) {
            row[j] = i + j;
            if (!i || !j) continue;
            row[j] = above[j - 1] + (tolower((unsigned char)left[i - 1]) != tolower((unsigned char)right[j - 1]));
            if (above[j] + 1 < row[j]) row[j] = above[j] + 1;
            if (row[j - 1] + 1 < row[j]) row[j] = row[j - 1] + 1;
            bool swapped = i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1];
            if (swapped && two_above[j - 2] + 1 < row[j]) row[j] = two_above[j - 2] + 1;
        }
    }
    return rows[height % 3][width];
}

void nearest_offer(Nearest *nearest, const char *name) {
    size_t distance = edit_distance(nearest->wanted, name);
    if (distance > 2 && strlen(nearest->wanted) > 2 && strcasestr(name, nearest->wanted)) distance = 2;
    for (size_t i = 0; i < COUNT_OF(nearest->names); i++) {
        if (text_equal(nearest->names[i], name)) return;
        if (nearest->names[i] && nearest->distances[i] <= distance) continue;
        for (size_t j = COUNT_OF(nearest->names) - 1; j > i; j--) {
            nearest->names[j] = nearest->names[j - 1];
            nearest->distances[j] = nearest->distances[j - 1];
        }
        nearest->names[i] = name;
        nearest->distances[i] = distance;
        return;
    }
}

bool nearest_hint(const Nearest *nearest, Error *error) {
    if (!nearest->names[0]) return false;
    bool is_close = nearest->distances[0] <= 1 + strlen(nearest->wanted) / 4;
    Buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(nearest->names) && nearest->names[i]; i++)
        if (!is_close || nearest->distances[i] == nearest->distances[0])
            buffer_format(&names, "%s\"%s\"", !i ? "" : is_close ? " or " : ", ", nearest->names[i]);
    error_hint(error, is_close ? "did you mean %s?" : "the nearest names: %s", names.data);
    buffer_free(&names);
    return false;
}
