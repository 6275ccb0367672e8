#include <math.h>
#include <string.h>

#include "base/json.h"
#include "store/internal.h"

bool store_fail_as_damaged(const Store *store, const char *cause, Error *error) {
    fail_system(error, "the store %s is damaged: %s", store->path, cause);
    return error_hint(error, "`tare recover` keeps the runs that can still be read");
}

bool store_fail(const Store *store, Error *error) {
    int cause = sqlite3_errcode(store->database), system_cause = sqlite3_system_errno(store->database);
    if (cause == SQLITE_CORRUPT || cause == SQLITE_NOTADB)
        return store_fail_as_damaged(store, sqlite3_errmsg(store->database), error);
    if (cause == SQLITE_BUSY)
        return fail_system(error, "another process is still writing to the store %s", store->path);
    bool is_system = (cause == SQLITE_IOERR || cause == SQLITE_CANTOPEN) && system_cause;
    return fail_system(error, "the store %s: %s%s%s", store->path, sqlite3_errmsg(store->database),
                       is_system ? ": " : "", is_system ? strerror(system_cause) : "");
}

Query query_start(Store *store, const char *sql) {
    Query query = {.store = store, .next_parameter = 1};
    for (size_t i = 0; i < store->prepared_count && !query.statement; i++)
        if (store->prepared[i].sql == sql && !sqlite3_stmt_busy(store->prepared[i].statement))
            query.statement = store->prepared[i].statement;
    if (query.statement) return query;
    query.code = sqlite3_prepare_v3(store->database, sql, -1, SQLITE_PREPARE_PERSISTENT, &query.statement, NULL);
    if (query.statement)
        *ARENA_APPEND(store->arena, store->prepared, store->prepared_count) = (Prepared){sql, query.statement};
    return query;
}

static void note(Query *query, int code) {
    if (query->code == SQLITE_OK) query->code = code;
}

void bind_integer(Query *query, int64_t number) {
    note(query, sqlite3_bind_int64(query->statement, query->next_parameter++, number));
}

void bind_optional(Query *query, int64_t number, int64_t absent) {
    if (number == absent) bind_text(query, NULL);
    else bind_integer(query, number);
}

void bind_number(Query *query, double number) { /* SQLite stores NaN as NULL */
    note(query, sqlite3_bind_double(query->statement, query->next_parameter++, number));
}

void bind_text(Query *query, const char *text) {
    note(query, sqlite3_bind_text(query->statement, query->next_parameter++, text, -1, SQLITE_STATIC));
}

void bind_blob(Query *query, const Buffer *bytes) {
    note(query, sqlite3_bind_blob64(query->statement, query->next_parameter++, bytes->data ? bytes->data : "",
                                    bytes->length, SQLITE_STATIC));
}

void bind_json(Query *query, const Value *container) {
    bind_text(query, value_count(container) ? json_text(query->store->scratch, container) : NULL);
}

void bind_column(Query *query, Query *source, int64_t shift) {
    sqlite3_value *value = sqlite3_column_value(source->statement, source->next_column++);
    if (sqlite3_value_type(value) == SQLITE_INTEGER) bind_integer(query, sqlite3_value_int64(value) + shift);
    else note(query, sqlite3_bind_value(query->statement, query->next_parameter++, value));
}

bool query_next(Query *query) {
    if (query->code == SQLITE_OK || query->code == SQLITE_ROW) query->code = sqlite3_step(query->statement);
    query->next_column = 0;
    return query->code == SQLITE_ROW;
}

static bool is_null(const Query *query, int column) {
    return sqlite3_column_type(query->statement, column) == SQLITE_NULL;
}

int64_t column_integer(Query *query, int64_t absent) {
    int column = query->next_column++;
    return is_null(query, column) ? absent : sqlite3_column_int64(query->statement, column);
}

double column_number(Query *query) {
    int column = query->next_column++;
    return is_null(query, column) ? NAN : sqlite3_column_double(query->statement, column);
}

const char *column_borrowed(Query *query) {
    return (const char *)sqlite3_column_text(query->statement, query->next_column++);
}

const char *column_text(Query *query, Arena *arena) { return arena_text(arena, column_borrowed(query)); }

Value *column_optional_json(Query *query, Arena *arena, ValueKind kind) {
    const char *text = column_borrowed(query);
    if (!text) return NULL;
    Error unused;
    const Value *value = json_parse(arena, text, strlen(text), &unused);
    if (!value_is(value, kind)) query->code = SQLITE_CORRUPT;
    return value_is(value, kind) && value->length ? (Value *)value : NULL;
}

Value *column_json(Query *query, Arena *arena, ValueKind kind) {
    Value *value = column_optional_json(query, arena, kind);
    return value ? value : value_new(arena, kind);
}

static bool check_unchanged(const Store *store, Error *error) {
    struct stat now;
    const struct timespec *opened = &store->file.st_mtim;
    if (stat(store->path, &now) == 0 && now.st_size == store->file.st_size && now.st_mtim.tv_sec == opened->tv_sec &&
        now.st_mtim.tv_nsec == opened->tv_nsec)
        return true;
    fail_system(error, "another process wrote to the store %s while it was being read", store->path);
    return error_hint(error, "try again; with leave to write to the workspace, this cannot happen");
}

bool query_finish(Query *query, Error *error) {
    bool ok = query->code == SQLITE_OK || query->code == SQLITE_ROW || query->code == SQLITE_DONE;
    if (query->store->is_unlocked && !check_unchanged(query->store, error)) ok = false;
    else if (query->code == SQLITE_CONSTRAINT) fail_input(error, "a run, case or trial is given twice");
    else if (query->code == SQLITE_CORRUPT) store_fail_as_damaged(query->store, "a part of it cannot be read", error);
    else if (!ok) store_fail(query->store, error);
    if (query->code == SQLITE_FULL || query->code == SQLITE_IOERR) query->store->has_failed_to_write = true;
    sqlite3_reset(query->statement);
    return ok;
}

bool query_run(Query *query, Error *error) {
    query_next(query);
    return query_finish(query, error);
}

/* IMMEDIATE, because a transaction that begins by reading does not wait for other writers. */
bool store_begin(Store *store, Error *error) {
    if (store->depth++) return true;
    Query begin = query_start(store, "BEGIN IMMEDIATE");
    return query_run(&begin, error);
}

bool store_end(Store *store, bool ok, Error *error) {
    arena_reset(store->scratch);
    if (--store->depth) return ok;
    Query commit = query_start(store, "COMMIT");
    ok = ok && query_run(&commit, error);
    if (!sqlite3_get_autocommit(store->database)) sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    return ok;
}

static void thaw_view(void *store) { sqlite3_exec(((Store *)store)->database, "RELEASE frozen", NULL, NULL, NULL); }

void store_freeze_view(Store *store, Arena *arena) {
    if (sqlite3_exec(store->database, "SAVEPOINT frozen", NULL, NULL, NULL) == SQLITE_OK)
        arena_defer(arena, thaw_view, store);
}
