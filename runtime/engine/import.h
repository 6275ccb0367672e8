/* Stores what parsers find in other tools' files. Each file is one transaction, so a bad one costs only itself. */
#pragma once
#include "engine/extensions.h"
#include "store/store.h"

/* One run in the making. Set the first four members and zero the rest. */
typedef struct {
    Arena *arena;
    Store *store;
    Run run;        /* as run_new made it; it has a row once a file is stored */
    bool is_single; /* the run is one file's: it keeps that file's id, and is not stored twice */
    bool was_stored_before;
    size_t file_count;
    Value *shards; /* by number, where its files are the shards of one run */
    Value *cases;  /* by key: what is known of each stored case */
} Import;

/* `about` is for the parser. `title` names a case that the file does not. An error with EXIT_INPUT is the file's; any
 * other, the store's. */
bool import_file(Import *import, const EngineExtensions *lua, Session *session, const Value *about, Part part,
                 const char *title, Error *error);
bool import_finish(Import *import, Error *error); /* sets the status of a run that has a row */
