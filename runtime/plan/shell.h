/* A recipe's command, with its placeholders filled in. */
#pragma once
#include "plan/placeholder.h"

/* The words of a command. NULL if it is text that needs a shell. */
Value *command_words(const Scope *scope, const Value *command);
/* What to execute, ending in NULL. `command` is a list of words, or text, which goes to `sh -c` only if it must. */
const char **command_arguments(const Scope *scope, const Value *command);
/* The same for people, as a line to paste into a shell. */
const char *command_text(const Scope *scope, const Value *command);
