#pragma once
#include "commands/invocation.h"
#include "import/import.h"

/* An import that follows whichever of `tare import`'s flags the invocation has. */
Import import_from_flags(const Invocation *invocation, Store *store, Interpreter *interpreter, Arena *arena);
bool import_check_format(Invocation *invocation); /* that --format, if it is given, names a parser */
