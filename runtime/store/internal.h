/* What the store's own files share: the connection, and a thin layer over its statements. */
#pragma once

#include <sqlite3.h>
#include <sys/stat.h>

#include "store/store.h"

typedef struct {
    const char *sql;
    sqlite3_stmt *statement;
} Prepared;

/* The trials that this store has deferred: backlog.h. */
typedef struct {
    const Run *run; /* NULL until the first */
    const char *path;
    int file;
    int64_t first_case;            /* the row of the run's */
    bool has_failed, has_children; /* the second is of the last record */
    Buffer records;
    double since; /* the first of them was added */
} Backlog;

typedef enum {
    STORE_ORDINARY,
    STORE_FOR_UPKEEP, /* it does not need the trials that wait in backlogs */
    STORE_PRIVATE,    /* it is in memory, and only its logs are in the workspace */
    STORE_DAMAGED,    /* it is read as far as it can be, and never written */
} StorePurpose;

struct Store {
    Arena *arena, *scratch; /* `scratch` holds what is bound to a statement, until its transaction ends */
    const char *workspace, *path;
    sqlite3 *database;
    struct stat file;
    StorePurpose purpose;
    bool is_copy;             /* a temporary one, since the store itself could not be changed */
    bool has_failed_to_write; /* for want of room, or by a fault of the disk */
    bool is_unlocked;         /* it is read without locks, so each query must see that the file has not changed */
    struct {
        double start;
        bool is_told, is_given_up;
        bool is_brief; /* there is another way than to write, so a long wait is not worth it */
    } wait;            /* for another process's write lock */
    int run_lock, pending_lock, depth;
    const char *held_run; /* the id of the run that has `run_lock` */
    Backlog backlog;
    Prepared *prepared;
    size_t prepared_count;
};

/* These write whole rows. A column that a migration adds makes its INSERT fail until it is added here, so none can be
   lost unnoticed. */
#define INSERT_RUN "INSERT INTO run VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
#define INSERT_CASE "INSERT INTO \"case\" VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
#define INSERT_TRIAL "INSERT INTO trial VALUES (?,?,?,?,?,?,?,?,?,?,?)"
#define INSERT_SAMPLE "INSERT INTO sample VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"
#define INSERT_POINT "INSERT INTO point VALUES (?,?,?,?,?,?,?,?,?,?,?)"
#define INSERT_SERIES "INSERT INTO series VALUES (?,?,?)"

/* A statement in use. Binding and reading both go from left to right. */
typedef struct {
    Store *store;
    sqlite3_stmt *statement;
    int code, next_parameter, next_column;
} Query;

Query query_start(Store *store, const char *sql); /* `sql` must be a literal: its address is the cache's key */
void bind_integer(Query *query, int64_t number);
void bind_optional(Query *query, int64_t number, int64_t absent);
void bind_number(Query *query, double number);
void bind_text(Query *query, const char *text);
void bind_blob(Query *query, const Buffer *bytes);
void bind_json(Query *query, const Value *container);         /* an empty one is NULL */
void bind_column(Query *query, Query *source, int64_t shift); /* its next one, plus `shift` if that is an integer */
bool query_next(Query *query);
int64_t column_integer(Query *query, int64_t absent);
double column_number(Query *query);
const char *column_borrowed(Query *query); /* until the next row */
const char *column_text(Query *query, Arena *arena);
Value *column_json(Query *query, Arena *arena, ValueKind kind);          /* NULL gives an empty one */
Value *column_optional_json(Query *query, Arena *arena, ValueKind kind); /* an empty one gives NULL */
bool query_finish(Query *query, Error *error);
bool query_run(Query *query, Error *error); /* one step, then finish */

int store_wait_for_writer(void *context, int earlier_tries); /* SQLite's busy handler */
bool store_fail(const Store *store, Error *error);
bool store_fail_as_damaged(const Store *store, const char *cause, Error *error);
/* Paths inside the workspace are stored relative to it, so that it can be moved. `path` may be NULL. */
const char *store_relative_path(const Store *store, const char *path);
bool store_migrate(Store *store, Error *error);
bool store_read_version(Store *store, int64_t *version, Error *error); /* fails for one that is too new */
bool store_version_is_current(int64_t version);
bool store_find_live_run(Store *store, Arena *arena, const char **id, Error *error); /* *id is NULL for none */

/* Adds the runs whose backlogs have records, to an array that starts empty. They have only their rows and ids. */
bool store_find_backlogs(Store *store, Arena *arena, Run **runs, size_t *count, Error *error);
bool store_take_backlog(Store *store, const Run *run, bool may_remove, Error *error);
void store_close_backlog(Store *store);
