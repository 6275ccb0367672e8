#include "store/internal.h"

/* A store's version is the number of these that it has had. Once released, an entry never changes: add another. */
static const char *const MIGRATIONS[] = {
    "CREATE TABLE run ("
    "  row INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, source TEXT, status TEXT NOT NULL,"
    "  started INTEGER NOT NULL, seed INTEGER NOT NULL,"
    "  labels TEXT, environment TEXT, vars TEXT, devices TEXT, phases TEXT, variants TEXT, warnings TEXT,"
    "  has_points INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE plan (run INTEGER PRIMARY KEY REFERENCES run ON DELETE CASCADE, json TEXT NOT NULL);"
    "CREATE TABLE \"case\" ("
    "  row INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,"
    "  parent INTEGER REFERENCES \"case\" ON DELETE CASCADE, key TEXT NOT NULL, id TEXT NOT NULL, class TEXT,"
    "  method TEXT NOT NULL, device TEXT, variant TEXT, params TEXT, rules TEXT, planned INTEGER NOT NULL,"
    "  status TEXT, message TEXT, log TEXT, warnings TEXT, extra TEXT);"
    "CREATE INDEX case_by_run ON \"case\" (run);"
    "CREATE INDEX case_by_key ON \"case\" (key);"
    "CREATE UNIQUE INDEX case_by_parent ON \"case\" (parent, key) WHERE parent IS NOT NULL;"
    /* Clustered by case and without further indexes, so that storing a trial writes two pages. */
    "CREATE TABLE trial ("
    "  \"case\" INTEGER NOT NULL REFERENCES \"case\" ON DELETE CASCADE, number INTEGER NOT NULL,"
    "  attempt INTEGER NOT NULL, started INTEGER, status TEXT NOT NULL, exit_code INTEGER, signal TEXT, message TEXT,"
    "  log TEXT, files TEXT, warnings TEXT,"
    "  PRIMARY KEY (\"case\", number, attempt)) WITHOUT ROWID;"
    "CREATE TABLE sample ("
    "  \"case\" INTEGER NOT NULL, number INTEGER NOT NULL, attempt INTEGER NOT NULL, position INTEGER NOT NULL,"
    "  metric TEXT NOT NULL, unit TEXT, better TEXT, value REAL, text TEXT, summary TEXT, basis TEXT,"
    "  min REAL, max REAL, series INTEGER, steps INTEGER,"
    "  PRIMARY KEY (\"case\", number, attempt, position),"
    "  FOREIGN KEY (\"case\", number, attempt) REFERENCES trial ON DELETE CASCADE) WITHOUT ROWID;"
    /* As series.h packs them. Apart from the samples, so that reading those never wades through these. */
    "CREATE TABLE series (row INTEGER PRIMARY KEY, decimals INTEGER NOT NULL, numbers BLOB NOT NULL);"
    "CREATE TRIGGER drop_series AFTER DELETE ON sample"
    "  BEGIN DELETE FROM series WHERE row IN (old.series, old.steps); END;"
    /* Derived from the trials, and clustered by key, so that one case's history is a few pages. */
    "CREATE TABLE point ("
    "  key TEXT NOT NULL, run INTEGER NOT NULL, position INTEGER NOT NULL, device TEXT, variant TEXT,"
    "  metric TEXT NOT NULL, unit TEXT, better TEXT, value REAL NOT NULL,"
    "  PRIMARY KEY (key, run, position)) WITHOUT ROWID;"
    "CREATE TRIGGER drop_points AFTER DELETE ON \"case\""
    "  BEGIN DELETE FROM point WHERE key = old.key AND run = old.run; END;"
    /* A row is never used twice, since a lock on it may outlast it. */
    "CREATE TABLE pending ("
    "  row INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, run TEXT NOT NULL, about TEXT, payload BLOB);",

    /* Version 2. The samples that are there already get their origins as they are read: trial_infer_origins. */
    "ALTER TABLE sample ADD COLUMN origin TEXT;",

    /* Version 3. */
    "ALTER TABLE sample ADD COLUMN is_exact INTEGER;"
    "ALTER TABLE sample ADD COLUMN is_not_finite INTEGER;"
    "ALTER TABLE point ADD COLUMN basis TEXT;"
    "ALTER TABLE \"case\" ADD COLUMN profile TEXT;"
    "ALTER TABLE run ADD COLUMN note TEXT;"
    "ALTER TABLE point ADD COLUMN failure TEXT;"
    /* A history shows only the failures at its end, so only the newest runs need theirs worked out again. */
    "UPDATE run SET has_points = 0 WHERE status != 'ok' AND row IN (SELECT row FROM run ORDER BY started DESC LIMIT "
    "30);"
    /* A shard that was joined counts in the joined run alone. Of several, that is the fullest, and then the last. */
    "CREATE VIEW counted_run AS WITH joined AS ("
    "  SELECT row, value AS shard, json_array_length(environment, '$.shard_runs') AS size"
    "  FROM run, json_each(environment, '$.shard_runs') WHERE value IS NOT NULL)"
    " SELECT row FROM run WHERE id NOT IN (SELECT shard FROM joined) AND row NOT IN"
    "  (SELECT a.row FROM joined a JOIN joined b USING (shard) WHERE (a.size, a.row) < (b.size, b.row));"
    /* Users query this one, so later versions must keep its columns and their meanings: docs/reference/history.md. */
    "CREATE VIEW measurements AS SELECT"
    "  run.id AS run_id, run.name AS run_name,"
    "  strftime('%Y-%m-%dT%H:%M:%SZ', run.started / 1000000, 'unixepoch') AS started,"
    "  coalesce((SELECT value FROM json_each(environment, '$.revisions') WHERE key = c.variant),"
    "    json_extract(environment, '$.git.commit')) AS git_commit,"
    "  coalesce(labels, '{}') AS labels, c.id AS case_id, coalesce(params, '{}') AS params, device, variant,"
    "  s.number AS trial, metric,"
    "  coalesce(s.value, json_extract(summary, '$.median'), json_extract(summary, '$.mean')) AS value, unit"
    " FROM run JOIN \"case\" c ON c.run = run.row JOIN sample s ON s.\"case\" = c.row"
    " JOIN trial t ON (t.\"case\", t.number, t.attempt) = (s.\"case\", s.number, s.attempt)"
    " WHERE run.row IN counted_run AND t.status = 'ok' AND coalesce(s.value, summary) IS NOT NULL AND NOT EXISTS"
    "  (SELECT 1 FROM trial WHERE \"case\" = coalesce(c.parent, c.row) AND number = t.number AND attempt > t.attempt);",
};

bool store_read_version(Store *store, int64_t *version, Error *error) {
    Query query = query_start(store, "PRAGMA user_version");
    *version = query_next(&query) ? column_integer(&query, 0) : 0;
    if (!query_finish(&query, error)) return false;
    if (*version >= 0 && *version <= (int64_t)COUNT_OF(MIGRATIONS)) return true;
    fail_system(error, "the store %s is from a newer tare: its version is %lld, and this tare knows up to %zu",
                store->path, (long long)*version, COUNT_OF(MIGRATIONS));
    return error_hint(error, "upgrade tare, or name another folder with --workspace");
}

bool store_version_is_current(int64_t version) { return version == COUNT_OF(MIGRATIONS); }

bool store_migrate(Store *store, Error *error) {
    int64_t version = 0; /* read again under the lock: another process may have got here first */
    bool ok = store_begin(store, error) && store_read_version(store, &version, error);
    for (size_t next = (size_t)version; ok && next < COUNT_OF(MIGRATIONS); next++) {
        const char *sql = arena_format(store->scratch, "%s PRAGMA user_version = %zu", MIGRATIONS[next], next + 1);
        ok = sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK || store_fail(store, error);
    }
    return store_end(store, ok, error);
}
