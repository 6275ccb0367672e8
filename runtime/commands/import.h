#pragma once
#include "commands/invocation.h"
#include "import/import.h"

/* Reads a file into a private store, and gives the id of its run. NULL on failure. */
const char *import_into_memory(Invocation *invocation, Store *store, const char *path, const char *title);
bool import_check_format(Invocation *invocation); /* that --format, if it is given, names a parser */
