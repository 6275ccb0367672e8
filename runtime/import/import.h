/* Stores what parsers find in other tools' files. Each file is one transaction, so a bad one costs only itself. */
#pragma once
#include "analysis/result.h"
#include "import/cases.h"
#include "import/shards.h"
#include "metrics/extensions.h"

/* One run in the making. Set the members up to `entry`, and zero the rest. */
typedef struct {
    Arena *arena;
    Store *store;
    const MetricExtensions *lua;
    Interpreter *interpreter;
    const Value *parser_options; /* the fields of a tare.Source that are the same for each file */
    Run run;                     /* as run_new made it; it has a row once a file is stored */
    bool is_one_file;            /* the run keeps that file's id, and is not stored twice */
    bool is_in_memory;           /* the store is a private one, and nothing may be written to the workspace */
    size_t entry;       /* of a file that holds many runs, the one to read, from 1; 0 if files are not kept apart */
    size_t entry_count; /* as such a file says */
    bool was_stored_before;
    size_t file_count;
    Shards shards;
    KnownCases cases;
} Import;

/* `title` names a case that the file does not. An error with EXIT_INPUT is the file's, and any other is the store's. */
bool import_file(Import *import, Part part, const char *title, Error *error);
/* Closes a run that has a row. The result lives in the import's arena. */
bool import_finish(Import *import, Result *result, Error *error);
