/* Folded stacks: `main;parse;read_line 37`. A name may hold spaces, so the cost is what follows the last. */
#include <string.h>

#include "base/number.h"
#include "profile/formats.h"
#include "scan/lines.h"

static bool read_line(void *context, char *line, Error *error) {
    Stacks *stacks = context;
    if (!*line || *line == '#') return true;
    char *end = line + strlen(line);
    while (end > line && end[-1] != ' ' && end[-1] != '\t') end--;
    double cost;
    if (end == line || !number_parse(end, &cost) || cost < 0)
        return fail_input(error, "it must be a stack, a space and a cost, as in `main;parse 37`");
    while (end > line && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';

    size_t node = STACKS_ROOT;
    for (const char *frame = line; frame < end; frame += strcspn(frame, ";") + 1)
        node = stacks_child(stacks, node, stacks_name(stacks, frame, strcspn(frame, ";")));
    stacks_add(stacks, node, cost);
    return true;
}

bool read_folded(Stacks *stacks, Input *input, Error *error) {
    return input_each_line(input, read_line, stacks, error);
}
