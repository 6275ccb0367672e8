/* An input a line at a time, for formats in which a line's meaning depends on those before it. */
#pragma once
#include "scan/input.h"

/* `line` has no line end and no spaces at its end, and may be changed. */
typedef bool LineVisitor(void *context, char *line, Error *error);

/* A failure's message gains the number of its line. */
bool input_each_line(Input *input, LineVisitor *visit, void *context, Error *error);
