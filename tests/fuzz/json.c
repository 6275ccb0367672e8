/* What was read and written reads again. */
#include "fuzz.h"

#include "base/json.h"

static void try_input(Arena *arena, const char *text, size_t length) {
    Error error;
    const Value *value = json_parse(arena, text, length, &error);
    const char *written = value ? json_text(arena, value) : "0";
    REQUIRE(json_parse(arena, written, strlen(written), &error));
}
