/* The one reader and the one writer of decimal numbers. Neither depends on the locale. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define LARGEST_EXACT_INTEGER 9007199254740992.0

/* Reads the decimal number that `text` starts with, and returns its length: 0 if there is none.
   A number too large for a double reads as infinity. */
size_t number_prefix(const char *text, size_t length, double *number);
/* True if all of `text` is one finite number. */
bool number_parse(const char *text, double *number);

typedef struct {
    char text[32];
} NumberText;

/* The shortest text that reads back as the same number; whole numbers have no point or exponent. */
NumberText number_format(double number);
bool number_is_integer(double number); /* and exact */
