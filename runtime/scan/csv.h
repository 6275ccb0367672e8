/* Rows of cells, as spreadsheets write them: quoted or not, with any line ends, in UTF-8 or Windows-1252. */
#pragma once
#include "base/value.h"
#include "scan/input.h"
#include "scan/regex.h"

typedef struct {
    Input *input; /* borrowed; NULL if `text` is all there is */
    char separator;
    Buffer text; /* the caller frees it */
    size_t position;
    uint64_t line_number; /* lines passed so far */
} CsvReader;

/* Passes over one line, whatever quotes it holds. */
bool csv_skip_line(CsvReader *reader, Error *error);
/* Fills `cells` with the texts of the next row, less the spaces around each. */
MatchResult csv_next(CsvReader *reader, Value *cells, Error *error);
