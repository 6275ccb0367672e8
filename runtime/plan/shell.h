/* A recipe's command, with its placeholders filled in. */
#pragma once
#include "plan/placeholder.h"

/* What to execute, ending in NULL. `command` is a list of words, or text, which goes to `sh -c` only if it must. */
const char **command_arguments(const Scope *scope, const Value *command);
/* The same for people, as a line to paste into a shell. */
const char *command_text(const Scope *scope, const Value *command);
