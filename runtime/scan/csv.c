#include "scan/csv.h"

#include <iconv.h>
#include <stdio.h>

#include "base/text.h"
#include "scan/figure.h"
#include "scan/scanner.h"

enum { READ_FAILED = EOF - 1 };

static int peek(CsvReader *reader, Error *error) {
    if (reader->position == reader->text.length && reader->input) {
        reader->position = reader->text.length = 0;
        if (!input_read(reader->input, &reader->text, error)) return READ_FAILED;
    }
    return reader->position < reader->text.length ? (unsigned char)reader->text.data[reader->position] : EOF;
}

/* Every kind of line end reads as LF. */
static int take(CsvReader *reader, Error *error) {
    int byte = peek(reader, error);
    if (byte < 0) return byte;
    reader->position++;
    int next = byte == '\r' ? peek(reader, error) : 0;
    if (next == READ_FAILED) return next;
    reader->position += next == '\n';
    reader->line_number += byte == '\r' || byte == '\n';
    return byte == '\r' ? '\n' : byte;
}

bool csv_skip_line(CsvReader *reader, Error *error) {
    int byte = 0;
    while (byte >= 0 && byte != '\n') byte = take(reader, error);
    return byte != READ_FAILED;
}

/* What is not UTF-8 is most likely from Excel's plain "CSV". */
static void convert_to_utf8(Buffer *cell) {
    Buffer converted = {0};
    char *in = cell->data, *out = buffer_reserve(&converted, 3 * cell->length);
    size_t in_left = cell->length, out_left = 3 * cell->length;
    iconv_t converter = iconv_open("UTF-8", "CP1252");
    if ((intptr_t)converter != -1) {
        iconv(converter, &in, &in_left, &out, &out_left);
        iconv_close(converter);
    }
    buffer_cut(&converted, (size_t)(out - converted.data));
    utf8_add_repaired(&converted, in, in_left);
    buffer_free(cell);
    *cell = converted;
}

static void add_cell(Value *cells, Buffer *cell) {
    if (cell->length) cell->length = text_strip_escapes(cell->data, cell->length);
    if (!utf8_is_valid(cell->data, cell->length)) convert_to_utf8(cell);
    Span text = span_trimmed((Span){cell->data, cell->length});
    value_push(cells, value_bytes(cells->arena, text.start, text.length));
    cell->length = 0;
}

MatchResult csv_next(CsvReader *reader, Value *cells, Error *error) {
    enum { DOS_END_OF_FILE = 0x1A };
    int byte = peek(reader, error);
    if (byte < 0 || byte == DOS_END_OF_FILE) return byte == READ_FAILED ? MATCH_FAILED : MATCH_NONE;
    unsigned long long first_line = reader->line_number + 1;
    Buffer cell = {0};
    bool is_quoted = false, is_blank = true;
    for (size_t count = 0; (byte = take(reader, error)) >= 0 && (is_quoted || byte != '\n'); count++) {
        if (count > SCANNER_MAX_LINE_BYTES) {
            fail_input(error, "line %llu: the row is past the limit of 16 MiB%s", first_line,
                       is_quoted ? ", or a quote is never closed" : "");
            byte = READ_FAILED;
            break;
        }
        if (!is_quoted && byte == reader->separator) {
            add_cell(cells, &cell);
            is_blank = true;
        } else if (byte == '"' && (is_quoted ? peek(reader, error) != '"' : is_blank)) {
            is_quoted = !is_quoted;
            is_blank = false;
        } else if (byte) {
            reader->position += is_quoted && byte == '"';
            is_blank &= byte == ' ' || byte == '\t';
            buffer_add_byte(&cell, (char)byte);
        }
    }
    add_cell(cells, &cell);
    buffer_free(&cell);
    if (is_quoted && byte == EOF) fail_input(error, "line %llu: a quote is never closed", first_line);
    return is_quoted || byte == READ_FAILED ? MATCH_FAILED : MATCH_FOUND;
}
