/* What a benchmark reports of itself, a JSON record to a line, gives trials that can be written as JSON, or an error.
 */
#include "fuzz.h"

#include "base/json.h"
#include "metrics/records.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    TrialBuilder *builder = trial_builder_for_import(arena);
    Error error;
    for (const char *line = text, *end; line < text + length; line = end + 1) {
        end = strchrnul(line, '\n');
        const Value *record = json_parse(arena, line, (size_t)(end - line), &error);
        if (value_get(record, "metrics")) records_add_repetition(builder, builder->own, record, &error);
        else if (record) records_add_reported(builder, record, &error);
    }
    trial_builder_reduce(builder, &error);
    for (size_t i = 0; i < builder->case_count; i++) {
        const char *written = json_text(arena, trial_to_value(arena, &builder->cases[i]->trial, NULL));
        REQUIRE(json_parse(arena, written, strlen(written), &error));
    }
}
