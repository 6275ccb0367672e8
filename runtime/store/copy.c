#include "store/copy.h"

#include "store/internal.h"

/* The tables whose rows are numbered. The copy's numbers are shifted past those that the target has. */
typedef enum { UNNUMBERED, RUN_ROW, CASE_ROW, SERIES_ROW, NUMBERING_COUNT } Numbering;

enum { MOST_COLUMNS = 20 };

typedef struct {
    const char *select, *insert; /* ?1 is the run's row */
    Numbering numbering[MOST_COLUMNS];
} CopiedTable;

#define OF_RUN "\"case\" IN (SELECT row FROM \"case\" WHERE run = ?1)"
#define SERIES_OF_RUN "SELECT series FROM sample WHERE " OF_RUN " UNION SELECT steps FROM sample WHERE " OF_RUN

/* Each row comes after those that it refers to. */
static const CopiedTable TABLES[] = {
    {"SELECT * FROM run WHERE row = ?1", INSERT_RUN, {RUN_ROW}},
    {"SELECT * FROM \"case\" WHERE run = ?1 ORDER BY row", INSERT_CASE, {CASE_ROW, RUN_ROW, CASE_ROW}},
    {"SELECT * FROM trial WHERE " OF_RUN, INSERT_TRIAL, {CASE_ROW}},
    {"SELECT * FROM series WHERE row IN (" SERIES_OF_RUN ")", INSERT_SERIES, {SERIES_ROW}},
    {"SELECT * FROM sample WHERE " OF_RUN, INSERT_SAMPLE, {CASE_ROW, [13] = SERIES_ROW, SERIES_ROW}},
    {"SELECT * FROM point WHERE run = ?1 AND key IN (SELECT key FROM \"case\" WHERE run = ?1)",
     INSERT_POINT,
     {[1] = RUN_ROW}},
};

static bool find_shifts(Store *source, const Run *run, Store *target, int64_t *shifts, Error *error) {
    Query least = query_start(source, "WITH used (row) AS (" SERIES_OF_RUN ") SELECT ?1,"
                                      " (SELECT min(row) FROM \"case\" WHERE run = ?1), (SELECT min(row) FROM used)");
    Query most = query_start(target, "SELECT (SELECT max(row) FROM run), (SELECT max(row) FROM \"case\"),"
                                     " (SELECT max(row) FROM series)");
    bind_integer(&least, run->row);
    query_next(&least);
    query_next(&most);
    for (Numbering kind = RUN_ROW; kind < NUMBERING_COUNT; kind++)
        shifts[kind] = column_integer(&most, 0) + 1 - column_integer(&least, 0);
    bool is_read = query_finish(&least, error);
    return query_finish(&most, error) && is_read;
}

static bool copy_table(Store *source, const Run *run, Store *target, const CopiedTable *table, const int64_t *shifts,
                       Error *error) {
    Query rows = query_start(source, table->select);
    bind_integer(&rows, run->row);
    bool ok = true;
    while (ok && query_next(&rows)) {
        Query insert = query_start(target, table->insert);
        for (int i = 0; i < sqlite3_column_count(rows.statement) && i < MOST_COLUMNS; i++)
            bind_column(&insert, &rows, shifts[table->numbering[i]]);
        ok = query_run(&insert, error);
    }
    Error later;
    return query_finish(&rows, ok ? error : &later) && ok;
}

bool store_copy_run(Store *source, const Run *run, Store *target, Error *error) {
    int64_t shifts[NUMBERING_COUNT] = {0};
    bool ok = store_begin(target, error) && find_shifts(source, run, target, shifts, error);
    for (size_t i = 0; ok && i < COUNT_OF(TABLES); i++) ok = copy_table(source, run, target, &TABLES[i], shifts, error);
    return store_end(target, ok, error);
}

bool store_count_trials(Store *store, const char *run_id, int64_t *count, Error *error) {
    Query query = query_start(store, "SELECT count(*) FROM trial WHERE status != 'interrupted' AND \"case\" IN"
                                     " (SELECT row FROM \"case\" WHERE run = (SELECT row FROM run WHERE id = ?))");
    bind_text(&query, run_id);
    *count = query_next(&query) ? column_integer(&query, 0) : 0;
    return query_finish(&query, error);
}
