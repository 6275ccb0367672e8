/* The secrets that must not reach a message, a report or the store. Any thread may call these. */
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/memory.h"

void secret_add(const char *secret);        /* copied, and kept until tare exits */
void secret_add_variable(const char *name); /* its value, if it is set */
void secrets_add_credentials(void);         /* those that tare itself reads from the environment */
bool secrets_are_known(void);

void secrets_blank(Buffer *text);
const char *secrets_blanked(Arena *arena, const char *text); /* `text` may be NULL */
/* Writes stars over them in place, so that offsets into the file still hold. `path` may be NULL. */
void secrets_blank_file(const char *path);
