/* Standard error, shared by every thread: whole lines, above at most one line of progress. */
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

/* Writes one line, with secrets blanked and control characters made harmless. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Writes the error, with its place and its hint, and returns its exit code. */
int error_print(const Error *error);
/* Draws the line of progress on a terminal, in place of the last one. "" removes it. */
void message_progress(const char *line);

int terminal_columns(int descriptor); /* 0 where it is no terminal */
bool terminal_wants_colour(int descriptor);
