/* A recipe's command, with its placeholders filled in. */
#pragma once
#include "plan/placeholder.h"

/* The script in which each value is the very text given, in one word, whatever quotes stand around it. */
char *shell_script(const Scope *scope, const char *command);
/* What to execute, ending in NULL. `command` is a list of words, or text, which goes to `sh -c` only if it must. */
const char **command_arguments(const Scope *scope, const Value *command);
/* The same for people, as a line to paste into a shell. */
const char *command_text(const Scope *scope, const Value *command);
