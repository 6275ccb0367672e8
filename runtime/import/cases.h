/* From what a parser emits of one file to stored cases and trials. */
#pragma once
#include "store/store.h"

/* What an import remembers of a case that it has stored. */
typedef struct {
    int64_t row;
    int trial_count;
    int last_trial;     /* the highest number so far */
    int earlier_trials; /* that number before the file in hand, whose own numbers follow on from it */
    const char *name;   /* its id, device and variant, which cases of unlike settings may share */
    const char *class_name, *method, *title;
    const Value *params, *settings;
    const Value *former_params; /* those that earlier versions gave it, or NULL if they are the same */
} KnownCase;

typedef struct {
    Names keys;
    KnownCase *items;
    size_t count;
} KnownCases;

/* What one file adds stays in `touched` until the whole file has been read, since a bad file is rolled back. */
typedef struct {
    Store *store;
    const Run *run;
    const char *title; /* for a case that the file does not name */
    bool is_one_trial; /* the file says that it is one trial of several, so that others are to be expected */
    const char *file_name;
    const Value *settings;     /* that hold for all the file's cases, or NULL */
    const KnownCases *earlier; /* of the files before it */
    KnownCases touched;
    KnownCases latest; /* by their names alone */
    size_t new_count;
} CaseImporter;

KnownCases known_cases_new(Arena *arena);
void known_cases_add_all(KnownCases *known, const KnownCases *more);

/* Stores one repetition: its case, if that is new, and its trial, if it is one. `scratch` may be reset afterwards. */
bool import_repetition(CaseImporter *importer, const Value *repetition, Arena *scratch, Error *error);

int64_t import_read_time(const Value *time); /* from ISO 8601 or seconds since 1970, to microseconds; 0 if unknown */
