#include "scan/lines.h"

#include <string.h>

#include "scan/scanner.h"

static bool visit_line(LineVisitor *visit, void *context, char *start, char *end, size_t number, Error *error) {
    while (end > start && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    return visit(context, start, error) || error_prefix(error, "line %zu: ", number);
}

bool input_each_line(Input *input, LineVisitor *visit, void *context, Error *error) {
    Buffer text = {0};
    size_t number = 0;
    bool ok = true, follows_return = false;
    for (bool has_ended = false; ok && !has_ended;) {
        size_t held = text.length;
        ok = input_read(input, &text, error);
        has_ended = text.length == held;
        if (has_ended) buffer_add_text(&text, held ? "\n" : "");
        char *start = text.data;
        for (char *at = text.data + held; ok && at < text.data + text.length; at++) {
            bool is_half_of_line_end = follows_return && *at == '\n';
            follows_return = *at == '\r';
            if (*at != '\n' && *at != '\r') continue;
            if (!is_half_of_line_end) ok = visit_line(visit, context, start, at, ++number, error);
            start = at + 1;
        }
        size_t left = text.length - (size_t)(start - text.data);
        if (left) memmove(text.data, start, left);
        buffer_cut(&text, left);
        if (ok && left > SCANNER_MAX_LINE_BYTES) ok = fail_input(error, "line %zu is over 16 MiB long", number + 1);
    }
    buffer_free(&text);
    return ok;
}
