/* Every cell is UTF-8, and the rows come to an end. */
#include "fuzz.h"

#include "base/text.h"
#include "scan/csv.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    Error error;
    CsvReader reader = {.separator = ",;\t|"[length % 4]};
    buffer_add(&reader.text, text, length);
    if (length % 5 == 0) csv_skip_line(&reader, &error);
    size_t rows = 0;
    for (Value *cells; csv_next(&reader, cells = value_list(arena), &error) == MATCH_FOUND;) {
        REQUIRE(rows++ <= length);
        for (size_t i = 0; i < cells->length; i++)
            REQUIRE(utf8_is_valid(value_at(cells, i)->text, value_at(cells, i)->length));
    }
    buffer_free(&reader.text);
}
