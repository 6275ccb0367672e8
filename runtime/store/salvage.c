/* A search in a damaged table can miss rows without any error. So each table is first read from end to end into a
   scratch store, which shows where rows are missing. Only the runs that lie clear of those places are then kept. */
#include "store/salvage.h"

#include "base/file.h"
#include "base/text.h"
#include "store/copy.h"
#include "store/internal.h"

/* Its first column is its key, by which its rows are ordered. */
typedef struct {
    const char *all_rows, *rows_from_key, *insert;
    const char *is_run_within; /* gives a row if the run ?1 has a key from ?2 to ?3 */
    bool has_shared_keys;
} Table;

#define ROWS_OF(table, key) "SELECT * FROM " table " NOT INDEXED", "SELECT * FROM " table " WHERE " key " >= ?"
#define HAS_CASE_WITHIN "SELECT 1 FROM \"case\" WHERE run = ?1 AND row BETWEEN ?2 AND ?3"

/* The points are left out, since they are derived from the trials. */
enum { RUNS, CASES, TRIALS, SAMPLES, SERIES, TABLE_COUNT };
static const Table TABLES[TABLE_COUNT] = {
    [RUNS] = {ROWS_OF("run", "row"), INSERT_RUN, "SELECT 1 WHERE ?1 BETWEEN ?2 AND ?3"},
    [CASES] = {ROWS_OF("\"case\"", "row"), INSERT_CASE, HAS_CASE_WITHIN},
    [TRIALS] = {ROWS_OF("trial", "\"case\""), INSERT_TRIAL, HAS_CASE_WITHIN, .has_shared_keys = true},
    [SAMPLES] = {ROWS_OF("sample", "\"case\""), INSERT_SAMPLE, HAS_CASE_WITHIN, .has_shared_keys = true},
    [SERIES] = {ROWS_OF("series", "row"), INSERT_SERIES,
                "SELECT 1 FROM sample WHERE \"case\" IN (SELECT row FROM \"case\" WHERE run = ?1)"
                " AND (series BETWEEN ?2 AND ?3 OR steps BETWEEN ?2 AND ?3)"},
};
static const Table PENDING = {ROWS_OF("pending", "row"), .insert = "INSERT INTO pending VALUES (?,?,?,?,?)"};

#define LAST_KEY (INT64_C(1) << 40) /* No store gets this far. */

/* The rows with these keys, both included, may be missing or spoilt. */
typedef struct {
    int64_t first, last;
} Gap;

/* What has come of reading one table. */
typedef struct {
    const Table *table;
    Arena *arena;
    Gap *gaps;
    size_t gap_count;
    int64_t key; /* of the last good row */
    /* These two tell what was met since that row. */
    bool has_met_bad_row, has_met_bad_page;
} Reading;

static void reach_key(Reading *reading, int64_t key) {
    /* Damage that has spoilt one row may reach into its neighbours, while an unreadable page takes whole rows. */
    if (reading->has_met_bad_row || (reading->has_met_bad_page && reading->table->has_shared_keys))
        *ARENA_APPEND(reading->arena, reading->gaps, reading->gap_count) = (Gap){reading->key, key};
    else if (reading->has_met_bad_page)
        *ARENA_APPEND(reading->arena, reading->gaps, reading->gap_count) = (Gap){reading->key + 1, key - 1};
    reading->key = key;
    reading->has_met_bad_row = reading->has_met_bad_page = false;
}

/* A row is bad if it is out of order, or if the target refuses it. False only if the target cannot be written. */
static bool copy_row(Reading *reading, Query *rows, Store *target, Error *error) {
    int64_t key = sqlite3_column_int64(rows->statement, 0);
    bool is_good = key >= 1 && key >= reading->key && key < LAST_KEY;
    if (is_good) {
        Query insert = query_start(target, reading->table->insert);
        for (int i = 0; i < sqlite3_column_count(rows->statement); i++) bind_column(&insert, rows, 0);
        is_good = query_run(&insert, error);
    }
    if (is_good) reach_key(reading, key);
    else reading->has_met_bad_row = true;
    return !target->has_failed_to_write;
}

/* A scan ends at an unreadable page. It is taken up again at later keys, in steps that grow while it goes on failing.
 */
static bool copy_rows(Reading *reading, Store *damaged, Store *target, Error *error) {
    bool ok = store_begin(target, error);
    for (int64_t start = 0; ok && start < LAST_KEY;) {
        Query rows = query_start(damaged, start ? reading->table->rows_from_key : reading->table->all_rows);
        if (start) bind_integer(&rows, start);
        while (ok && query_next(&rows)) ok = copy_row(reading, &rows, target, error);
        if (query_finish(&rows, &(Error){0})) break;
        reading->has_met_bad_page = true;
        if (start < reading->key) start = reading->key;
        start += 1 + (start - reading->key) / 100;
    }
    reach_key(reading, LAST_KEY);
    return store_end(target, ok, error);
}

static bool touches_gap(Store *scratch, const Run *run, const Reading *reading) {
    for (const Gap *gap = reading->gaps; gap < reading->gaps + reading->gap_count; gap++) {
        Query query = query_start(scratch, reading->table->is_run_within);
        bind_integer(&query, run->row);
        bind_integer(&query, gap->first);
        bind_integer(&query, gap->last);
        bool is_within = query_next(&query);
        if (!query_finish(&query, &(Error){0}) || is_within) return true;
    }
    return false;
}

/* This counts in the index, which still knows the cases that their table has lost. Gives -1 if it cannot be read. */
static int64_t count_cases(Store *store, const Run *run) {
    Query query = query_start(store, "SELECT count(*) FROM \"case\" INDEXED BY case_by_run WHERE run = ?");
    bind_integer(&query, run->row);
    int64_t count = query_next(&query) ? column_integer(&query, 0) : 0;
    return query_finish(&query, &(Error){0}) ? count : -1;
}

static bool is_whole(Store *damaged, Store *scratch, const Run *run, const Reading *readings) {
    for (size_t i = 0; i < TABLE_COUNT; i++)
        if (touches_gap(scratch, run, &readings[i])) return false;
    if (!readings[CASES].gap_count) return true;
    int64_t count = count_cases(scratch, run);
    return count > 0 && count == count_cases(damaged, run);
}

static bool keep_whole_runs(Store *damaged, Store *scratch, const Reading *readings, Store *target, Salvage *salvage,
                            Error *error) {
    Query runs = query_start(scratch, "SELECT row, id FROM run ORDER BY row");
    /* A full disk must not be taken for damage. */
    while (!target->has_failed_to_write && query_next(&runs)) {
        Run run = {.row = column_integer(&runs, 0)};
        run.id = column_text(&runs, salvage->kept->arena);
        bool is_kept = is_whole(damaged, scratch, &run, readings) && store_copy_run(scratch, &run, target, error);
        value_push_text(is_kept ? salvage->kept : salvage->lost, run.id);
    }
    return query_finish(&runs, error) && !target->has_failed_to_write;
}

static bool salvage_runs(Store *damaged, Store *scratch, Store *target, Salvage *salvage, Error *error) {
    /* A row may have lost the one that it refers to. */
    sqlite3_db_config(scratch->database, SQLITE_DBCONFIG_ENABLE_FKEY, 0, NULL);
    Reading readings[TABLE_COUNT];
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        readings[i] = (Reading){.table = &TABLES[i], .arena = salvage->kept->arena};
        if (!copy_rows(&readings[i], damaged, scratch, error)) return false;
    }
    salvage->is_list_cut = readings[RUNS].gap_count > 0;
    Query forget_points = query_start(scratch, "UPDATE run SET has_points = 0");
    return query_run(&forget_points, error) && keep_whole_runs(damaged, scratch, readings, target, salvage, error);
}

bool store_salvage(Store *damaged, Store *target, Salvage *salvage, Error *error) {
    Arena *arena = salvage->kept->arena;
    Store *scratch = store_open(path_join(arena, target->workspace, "scratch"), true, error);
    Reading pending = {.table = &PENDING, .arena = arena};
    bool ok = scratch && salvage_runs(damaged, scratch, target, salvage, error) &&
              copy_rows(&pending, damaged, target, error);
    store_close(scratch);
    salvage->is_pending_lost = pending.gap_count > 0;
    return ok;
}

bool store_is_sound(Store *store) {
    Query query = query_start(store, "PRAGMA integrity_check(1)");
    bool is_sound = query_next(&query) && text_equal(column_borrowed(&query), "ok");
    return query_finish(&query, &(Error){0}) && is_sound;
}
