/* A recipe's `repos`. git itself is run, so that the user's own configuration and credentials apply. */
#pragma once
#include "fetch/cache.h"

typedef struct {
    const char *name, *url;
    const char *ref; /* a branch, a tag or a commit; NULL for the default branch */
    const char
        *build_key;    /* if it is not NULL, each key has a checkout of its own, with a path as long as the others' */
    bool is_made_anew; /* a kept checkout is dropped */
    const char
        *working_tree; /* if it is not NULL, the checkout gets a copy of this one's files, and not the commit's */
    /* Filled in: */
    const char *path, *commit;
    bool was_kept;
} Repository;

/* Gives a checkout of that commit alone, kept in the cache with whatever is built in it. */
bool repository_fetch(Arena *arena, Repository *repository, bool is_offline, Error *error);
const char *repository_folder(Arena *arena, const char *url); /* in the cache; it holds all the checkouts */
/* Runs git with words that end in NULL. Gives what it printed, less the last line end; or NULL, with its complaint. */
const char *git(Arena *arena, const char *directory, const char *const *environment, const char *const *words,
                Error *error);
Value *git_lines(Arena *arena, const char *printed); /* a list of them; NULL for NULL */
#define GIT(arena, directory, error, ...) git(arena, directory, NULL, (const char *const[]){__VA_ARGS__, NULL}, error)
