#include "store/pending.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "store/internal.h"

/* A claim is a lock on the byte at the entry's row, which the kernel drops however tare ends. */
static bool lock_row(Store *store, int64_t row, int command) {
    if (store->pending_lock < 0)
        store->pending_lock =
            open(path_join(store->arena, store->workspace, "pending.lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    struct flock lock = {.l_type = F_WRLCK, .l_start = row, .l_len = 1};
    /* Any other failure is a file system without locks. */
    if (fcntl(store->pending_lock, command, &lock) != 0) return errno != EAGAIN && errno != EACCES;
    return command == F_OFD_SETLK || lock.l_type == F_UNLCK;
}

bool store_add_pending(Store *store, const char *kind, const char *run_id, const Value *about, const Value *payload,
                       int64_t *row, Error *error) {
    bool ok = store_begin(store, error);
    Query query = query_start(store, "INSERT INTO pending VALUES (NULL, ?, ?, ?, ?)");
    bind_text(&query, kind);
    bind_text(&query, run_id);
    bind_json(&query, about);
    bind_blob(&query,
              &(Buffer){.data = payload ? (char *)payload->text : NULL, .length = payload ? payload->length : 0});
    ok = ok && query_run(&query, error);
    *row = sqlite3_last_insert_rowid(store->database);
    if (ok) lock_row(store, *row, F_OFD_SETLK); /* before anyone else can see it */
    return store_end(store, ok, error);
}

bool store_list_pending(Store *store, Value *entries, Error *error) {
    Arena *arena = entries->arena;
    Query query = query_start(store, "SELECT row, kind, run, about FROM pending ORDER BY row");
    while (query_next(&query)) {
        Value *entry = value_map(arena);
        int64_t row = column_integer(&query, 0);
        value_put_number(entry, "row", (double)row);
        value_put_text(entry, "kind", column_borrowed(&query));
        value_put_text(entry, "run", column_borrowed(&query));
        value_put(entry, "about", column_json(&query, arena, VALUE_MAP));
        value_put(entry, "is_claimed", value_flag(arena, !lock_row(store, row, F_OFD_GETLK)));
        value_push(entries, entry);
    }
    return query_finish(&query, error);
}

bool store_take_pending(Store *store, int64_t row, Arena *arena, const Value **payload, Error *error) {
    *payload = NULL;
    if (!lock_row(store, row, F_OFD_SETLK)) return true;
    Query query = query_start(store, "SELECT payload FROM pending WHERE row = ?");
    bind_integer(&query, row);
    if (query_next(&query)) {
        const char *bytes = sqlite3_column_blob(query.statement, 0);
        *payload = value_bytes(arena, bytes ? bytes : "", (size_t)sqlite3_column_bytes(query.statement, 0));
    }
    return query_finish(&query, error);
}

bool store_remove_pending(Store *store, int64_t row, Error *error) {
    Query query = query_start(store, "DELETE FROM pending WHERE row = ?");
    bind_integer(&query, row);
    return query_run(&query, error);
}
