/* Units of time, size, energy and power, alone or as `A/B`. Any other unit converts only to itself. */
#pragma once
#include <stdbool.h>

#include "base/memory.h"

/* Leaves *value alone and returns false if the units measure different things. NULL is no unit. */
bool units_convert(double *value, const char *from, const char *to);
bool units_is_time(const char *unit);
bool units_is_known(const char *unit); /* or the part before its slash is */
/* The unit of time, size or energy that a name such as `time_ms` or `peak mb` ends in, or NULL. */
const char *units_of_name(const char *name);
/* As units_convert. A figure of this metric that has no unit is in the one that its name states. */
bool units_convert_metric(const char *metric, double *value, const char *from, const char *to);

/* Splits `1.5 ms` into a finite number and the rest, which points into `text` and may be empty. */
bool units_split(const char *text, double *number, const char **unit);
/* Reads a quantity in `unit`; a bare number is already in it. In a duration, `m` is minutes. */
bool units_parse(const char *text, const char *unit, double *value);

/* For people: four digits in a fitting unit, such as `12.35 ms` or `1.500 GiB`. */
char *units_format(Arena *arena, double value, const char *unit);
