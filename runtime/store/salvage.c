#include "store/salvage.h"

#include "base/text.h"
#include "store/copy.h"
#include "store/internal.h"

bool store_is_sound(Store *store) {
    Query query = query_start(store, "PRAGMA integrity_check(1)");
    bool is_sound = query_next(&query) && text_equal(column_borrowed(&query), "ok");
    return query_finish(&query, &(Error){0}) && is_sound;
}

/* A scan ends at the first damaged page, so the rows are asked for one by one. An index knows how far they go. */
static int64_t last_run_row(Store *store, Salvage *salvage) {
    static const char *const scans[] = {"SELECT row FROM run NOT INDEXED", "SELECT row FROM run ORDER BY id"};
    int64_t last = 0;
    for (size_t i = 0; i < COUNT_OF(scans); i++) {
        Query query = query_start(store, scans[i]);
        while (query_next(&query)) {
            int64_t row = column_integer(&query, 0);
            if (row > last) last = row;
        }
        if (!query_finish(&query, &(Error){0})) salvage->is_list_cut = true;
    }
    enum { MOST_RUNS = 10000000 }; /* a damaged page may hold any number */
    return last < MOST_RUNS ? last : MOST_RUNS;
}

static bool salvage_run(Store *damaged, int64_t row, Store *target, Salvage *salvage, Error *error) {
    Query query = query_start(damaged, "SELECT id FROM run WHERE row = ?");
    bind_integer(&query, row);
    Run run = {.row = row, .id = query_next(&query) ? column_text(&query, salvage->kept->arena) : NULL};
    if (!query_finish(&query, error)) salvage->is_list_cut = true;
    if (!run.id) return true;
    bool is_kept = store_copy_run(damaged, &run, target, error);
    value_push_text(is_kept ? salvage->kept : salvage->lost, run.id);
    /* A full disk must not be taken for damage. */
    return is_kept || !target->has_failed_to_write;
}

static bool salvage_pending(Store *damaged, Store *target, Salvage *salvage, Error *error) {
    Query rows = query_start(damaged, "SELECT * FROM pending");
    bool ok = true;
    while (ok && query_next(&rows)) {
        Query insert = query_start(target, "INSERT INTO pending VALUES (?, ?, ?, ?, ?)");
        for (int i = 0; i < sqlite3_column_count(rows.statement); i++) bind_column(&insert, &rows, 0);
        ok = query_run(&insert, error);
    }
    salvage->is_pending_lost = !query_finish(&rows, &(Error){0});
    return ok;
}

bool store_salvage(Store *damaged, Store *target, Salvage *salvage, Error *error) {
    int64_t last = last_run_row(damaged, salvage);
    for (int64_t row = 1; row <= last; row++)
        if (!salvage_run(damaged, row, target, salvage, error)) return false;
    return salvage_pending(damaged, target, salvage, error);
}
