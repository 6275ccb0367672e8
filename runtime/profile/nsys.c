/* The summaries that `nsys stats --format csv` prints: some chatter, and then a table for each report. */
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/units.h"
#include "profile/formats.h"
#include "scan/csv.h"
#include "scan/lines.h"

#define TIME_HEADING "Total Time ("

typedef struct {
    Stacks *stacks;
    Arena *arena; /* of one line */
    bool has_table;
    char separator;
    size_t column_count, time_column, name_column;
    double to_seconds;
} Reader;

static const Value *split(const Reader *reader, const char *line, Error *error) {
    CsvReader csv = {.separator = reader->separator};
    buffer_add_text(&csv.text, line);
    Value *cells = value_list(reader->arena);
    bool ok = csv_next(&csv, cells, error) != MATCH_FAILED;
    buffer_free(&csv.text);
    return ok ? cells : NULL;
}

static bool is_name_heading(const char *heading) {
    static const char *const headings[] = {"Name", "Operation", "Range", "Kernel Name"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        if (!strcasecmp(heading, headings[i])) return true;
    return false;
}

static bool read_header(Reader *reader, const char *line, Error *error) {
    reader->separator = line[strcspn(line, ",;\t")];
    const Value *cells = split(reader, line, error);
    if (!cells) return false;
    reader->column_count = reader->time_column = reader->name_column = cells->length;
    for (size_t i = 0; i < cells->length; i++) {
        const char *heading = value_at(cells, i)->text;
        if (is_name_heading(heading)) reader->name_column = i;
        if (strncasecmp(heading, TIME_HEADING, strlen(TIME_HEADING)) != 0) continue;
        const char *start = heading + strlen(TIME_HEADING),
                   *unit = arena_bytes(reader->arena, start, strcspn(start, ")"));
        reader->to_seconds = 1;
        if (!units_convert(&reader->to_seconds, unit, "s")) return fail_input(error, "\"%s\" is no unit of time", unit);
        reader->time_column = i;
    }
    reader->has_table = true;
    if (reader->name_column < cells->length && reader->time_column < cells->length) return true;
    return fail_input(error, "the table needs the columns Total Time, and Name, Operation or Range");
}

/* A row begins with a share of the time, and the chatter between two tables does not. */
static bool is_row(const char *line) {
    line += strspn(line, " \"");
    return *line >= '0' && *line <= '9';
}

static bool read_line(void *context, char *line, Error *error) {
    Reader *reader = context;
    arena_reset(reader->arena);
    if (!is_row(line)) return !strcasestr(line, TIME_HEADING) || read_header(reader, line, error);
    if (!reader->has_table) return true;
    const Value *cells = split(reader, line, error);
    if (!cells) return false;
    if (cells->length < reader->column_count)
        return fail_input(error, "it has %zu cells, and its header has %zu", cells->length, reader->column_count);
    const Value *name = value_at(cells, reader->name_column), *total = value_at(cells, reader->time_column);
    double time;
    if (!number_parse(total->text, &time) || time < 0)
        return fail_input(error, "the total time \"%s\" is no plain number", total->text);
    size_t node = stacks_child(reader->stacks, STACKS_ROOT, stacks_name(reader->stacks, name->text, name->length));
    stacks_add(reader->stacks, node, time * reader->to_seconds);
    return true;
}

bool read_nsys(Stacks *stacks, Input *input, Error *error) {
    Reader reader = {.stacks = stacks, .arena = arena_new()};
    stacks->unit = "s";
    bool ok = input_each_line(input, read_line, &reader, error);
    arena_free(reader.arena);
    return ok && (reader.has_table || fail_input(error, "it has no table with a column such as Total Time (ns)"));
}
