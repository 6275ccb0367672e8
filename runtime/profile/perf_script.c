/* What `perf script -F period,ip,sym,dso` prints of the event cpu-clock. A sample is a line with its nanoseconds, and
   then a line of `ADDRESS SYMBOL (OBJECT)` for each frame, the innermost first. */
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "profile/formats.h"
#include "scan/lines.h"

enum { MOST_FRAMES = 1024 };

typedef struct {
    Stacks *stacks;
    double seconds; /* of the sample in hand */
    size_t names[MOST_FRAMES], depth;
} Reader;

static void finish_sample(Reader *reader) {
    size_t node = STACKS_ROOT;
    while (reader->depth) node = stacks_child(reader->stacks, node, reader->names[--reader->depth]);
    if (reader->seconds > 0) stacks_add(reader->stacks, node, reader->seconds);
    reader->seconds = 0;
}

/* A symbol of C++ has brackets of its own, and so may a path, but only the object's bracket is followed by / or [. */
static char *find_object(char *symbol) {
    char *object = strstr(symbol, " (/");
    if (!object) object = strstr(symbol, " ([");
    return object ? object : strstr(symbol, " (inlined)");
}

static void add_frame(Reader *reader, char *frame) {
    char *symbol = frame + strspn(frame, " \t");
    symbol += strspn(symbol, "0123456789abcdef");
    symbol += strspn(symbol, " ");
    char *object = find_object(symbol);
    if (object) {
        *object = '\0';
        object += strlen(" (");
        if (text_ends(object, ")")) object[strlen(object) - 1] = '\0';
    }
    /* A stack that could not be unwound to its end has a last frame that lies nowhere. */
    bool is_unknown = text_equal(symbol, UNKNOWN_FUNCTION);
    if (reader->depth == MOST_FRAMES || (reader->depth && is_unknown && text_equal(object, UNKNOWN_FUNCTION))) return;
    size_t name =
        is_unknown ? stacks_unknown(reader->stacks, object) : stacks_name(reader->stacks, symbol, strcspn(symbol, "@"));
    bool repeats_unknown = is_unknown && reader->depth && reader->names[reader->depth - 1] == name;
    if (!repeats_unknown) reader->names[reader->depth++] = name;
}

static bool read_line(void *context, char *line, Error *error) {
    Reader *reader = context;
    if (*line == '\t') {
        add_frame(reader, line);
        return true;
    }
    finish_sample(reader);
    line += strspn(line, " ");
    if (!*line) return true;
    double nanoseconds;
    size_t length = number_prefix(line, strlen(line), &nanoseconds);
    if (!length) return fail_input(error, "a sample must begin with its period");
    reader->seconds = nanoseconds / 1e9;
    if (line[length]) add_frame(reader, line + length);
    return true;
}

bool read_perf_script(Stacks *stacks, Input *input, Error *error) {
    Reader reader = {.stacks = stacks};
    stacks->unit = "s";
    bool ok = input_each_line(input, read_line, &reader, error);
    finish_sample(&reader);
    return ok;
}
