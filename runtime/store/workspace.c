#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "store/internal.h"
#include "store/salvage.h"

enum { JOURNAL_TRIES = 500 };

/* The write-ahead journal needs memory shared by all who open the store, which a network cannot give. */
static bool is_on_network(const char *path) {
    /* These are written out, since older kernels' headers lack several. */
    static const uint32_t kinds[] = {
        0x6969,     /* NFS */
        0x517B,     /* SMB */
        0xFF534D42, /* CIFS */
        0xFE534D42, /* SMB2 */
        0x00C36400, /* Ceph */
        0x5346414F, /* AFS */
        0x01021997, /* 9P */
        0x65735546, /* FUSE */
        0x0BD00BD0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
    };
    struct statfs system;
    if (statfs(path, &system) != 0) return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i]) return true;
    return false;
}

static bool choose_journal(Store *store, Error *error) {
    const char *sql = is_on_network(store->workspace) ? "PRAGMA journal_mode = DELETE"
                                                      : "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL";
    int code = SQLITE_BUSY;
    /* Changing the journal does not wait for other connections by itself. */
    for (int tries = 0; code == SQLITE_BUSY && tries < JOURNAL_TRIES; tries++) {
        if (tries) sqlite3_sleep(10);
        code = sqlite3_exec(store->database, sql, NULL, NULL, NULL);
    }
    return code == SQLITE_OK || store_fail(store, error);
}

static bool make_workspace(Store *store, Error *error) {
    if (!directory_make(store->workspace, error)) return false;
    /* A folder with other things in it is the user's, and git must go on seeing them. */
    if (value_count(directory_list(store->scratch, store->workspace))) return true;
    return file_write(path_join(store->scratch, store->workspace, ".gitignore"), "*\n", 2, error);
}

static const char *store_address(Store *store, const char *option) {
    Buffer address = {0};
    buffer_add_text(&address, "file:");
    for (const char *at = store->path; *at; at++) buffer_format(&address, "%%%02X", (unsigned char)*at);
    buffer_format(&address, "?%s", option);
    return buffer_finish(&address, store->scratch);
}

static bool open_database(Store *store, const char *address, Error *error) {
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(address, &store->database, flags, NULL) != SQLITE_OK) return store_fail(store, error);
    sqlite3_busy_handler(store->database, store_wait_for_writer, store);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
    sqlite3_exec(store->database, "PRAGMA cache_size = -16000", NULL, NULL,
                 NULL); /* KiB; a long series is written once */
    return true;
}

/* Byte 18 of SQLite's header is 2 in a file whose journal is write-ahead. */
static bool has_write_ahead_journal(const Store *store) {
    sqlite3_file *file = NULL;
    unsigned char version = 0;
    sqlite3_file_control(store->database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file && file->pMethods && file->pMethods->xRead(file, &version, 1, 18) == SQLITE_OK && version == 2;
}

/* A reader takes locks wherever it can. Under a write-ahead journal that needs an index, which only a writer can make.
   So where no journal is waiting, the file is read without locks, and watched for a change. */
static bool open_read_only(Store *store, Error *error) {
    stat(store->path, &store->file);
    bool is_journal_waiting = file_size(arena_format(store->scratch, "%s-wal", store->path)) >= 0;
    if (!open_database(store, store_address(store, "immutable=1"), error)) return false;
    store->is_unlocked = !is_journal_waiting && has_write_ahead_journal(store);
    if (store->is_unlocked) return true;
    sqlite3_close(store->database);
    return open_database(store, store_address(store, "mode=ro"), error);
}

static void disconnect(Store *store) {
    for (size_t i = 0; i < store->prepared_count; i++) sqlite3_finalize(store->prepared[i].statement);
    store->prepared_count = 0;
    sqlite3_close(store->database);
}

/* Where the store itself cannot be changed, a temporary copy of it is, which SQLite removes. */
static bool switch_to_copy(Store *store, Error *error) {
    Store original = *store;
    store->is_copy = true;
    store->prepared = NULL;
    store->prepared_count = 0;
    bool ok = open_database(store, "", error);
    sqlite3_backup *backup = ok ? sqlite3_backup_init(store->database, "main", original.database, "main") : NULL;
    if (backup) sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    disconnect(&original);
    return ok && (sqlite3_errcode(store->database) == SQLITE_OK || store_fail(store, error));
}

/* A migration would break a live run of an older tare, so a reader takes a copy then, and a writer has to wait. */
static bool upgrade(Store *store, bool writable, bool is_locked, int64_t version, Error *error) {
    const char *live_run = NULL;
    if (version && !store_find_live_run(store, store->arena, &live_run, error)) return false;
    if (live_run && writable) {
        fail_system(error, "the store %s needs an upgrade, but an older tare is still running run %.8s in it",
                    store->path, live_run);
        return error_hint(error, "wait for that run to end, or name another folder with --workspace");
    }
    if ((is_locked || live_run) && !switch_to_copy(store, error)) return false;
    return store_migrate(store, error);
}

static bool take_each_backlog(Store *store, const Run *runs, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++)
        if (!store_take_backlog(store, &runs[i], !store->is_copy, error)) return false;
    return true;
}

/* Neither a full disk nor another process's long write may stop a reader, so it then takes them into a copy. */
static bool take_backlogs(Store *store, bool writable, bool is_locked, Error *error) {
    Run *runs = NULL;
    size_t count = 0;
    if (!store_find_backlogs(store, store->arena, &runs, &count, error)) return false;
    if (!count) return true;
    if (store->is_copy || (writable && store->purpose != STORE_FOR_UPKEEP))
        return take_each_backlog(store, runs, count, error);
    store->wait.is_brief = true;
    bool is_taken = !is_locked && take_each_backlog(store, runs, count, &(Error){0});
    store->wait.is_brief = store->has_failed_to_write = false;
    if (is_taken || store->purpose == STORE_FOR_UPKEEP) return true;
    return switch_to_copy(store, error) && take_each_backlog(store, runs, count, error);
}

/* SQLite takes an empty file for a new store, which would hide that results are lost. */
static bool check_not_emptied(Store *store, Error *error) {
    const char *runs = path_join(store->scratch, store->workspace, "runs");
    if (file_size(store->path) != 0) return true;
    size_t run_count = value_count(directory_list(store->scratch, runs));
    /* Another tare may have begun the store, and its first run, between the two looks. */
    if (!run_count || file_size(store->path) != 0) return true;
    fail_system(error, "the store %s is an empty file, although %s has the logs of %zu run(s)", store->path, runs,
                run_count);
    return error_hint(error,
                      "put a backup in its place, or remove it to start afresh; `tare import` reads the archives "
                      "and JSON reports that you have kept");
}

static bool connect(Store *store, bool writable, Error *error) {
    errno = ENOENT;
    bool exists = store->purpose != STORE_PRIVATE && file_size(store->path) >= 0;
    if (!writable && !exists && errno != ENOENT) return fail_system(error, "cannot read the store %s: %m", store->path);
    bool is_locked = exists && (access(store->workspace, W_OK) != 0 || access(store->path, W_OK) != 0);
    if (exists && store->purpose == STORE_DAMAGED) is_locked = true;
    if (writable && is_locked) return fail_system(error, "cannot write to the workspace %s: %m", store->workspace);
    if (exists && !check_not_emptied(store, error)) return false;
    const char *address = exists || writable ? store->path : ":memory:";
    if (!(is_locked ? open_read_only(store, error) : open_database(store, address, error))) return false;
    if (!store->is_unlocked) stat(store->path, &store->file);
    /* With this, SQLite reads a file that is shorter than its header says. */
    if (store->purpose == STORE_DAMAGED) sqlite3_db_config(store->database, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
    int64_t version;
    if (!store_read_version(store, &version, error)) return false;
    if (writable && !choose_journal(store, error)) return false;
    if (!store_version_is_current(version) && !upgrade(store, writable, is_locked, version, error)) return false;
    return store->purpose == STORE_DAMAGED || store->purpose == STORE_PRIVATE ||
           take_backlogs(store, writable, is_locked, error);
}

/* SQLite's count of its memory takes a lock at each allocation. */
__attribute__((constructor)) static void configure(void) { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); }

static Store *store_new(const char *workspace, StorePurpose purpose) {
    Store *store = allocate(sizeof *store);
    store->purpose = purpose;
    store->arena = arena_new();
    store->scratch = arena_new();
    store->workspace = path_join(store->arena, path_absolute(store->arena, workspace), ".");
    store->path = path_join(store->arena, store->workspace, "tare.db");
    store->run_lock = store->pending_lock = -1;
    return store;
}

/* Closes the store if it fails. */
static Store *open_without_writing(Store *store, Error *error) {
    if (connect(store, false, error)) return store;
    store_close(store);
    return NULL;
}

Store *store_open_private(const char *workspace, Error *error) {
    return open_without_writing(store_new(workspace, STORE_PRIVATE), error);
}

Store *store_open_damaged(const char *workspace, Error *error) {
    return open_without_writing(store_new(workspace, STORE_DAMAGED), error);
}

/* Closes the store if it fails. */
static Store *open_workspace(Store *store, bool writable, Error *error) {
    if ((!writable || make_workspace(store, error)) && connect(store, writable, error)) return store;
    if (!*error->hint) error_hint(error, "--workspace DIR or TARE_WORKSPACE names another folder");
    store_close(store);
    return NULL;
}

Store *store_open(const char *workspace, bool writable, Error *error) {
    return open_workspace(store_new(workspace, STORE_ORDINARY), writable, error);
}

Store *store_open_existing(const char *workspace, Error *error) {
    Store *store = store_new(workspace, STORE_ORDINARY);
    return open_workspace(store, file_size(store->path) >= 0, error);
}

Store *store_open_for_upkeep(const char *workspace, bool writable, Error *error) {
    Store *store = store_new(workspace, STORE_FOR_UPKEEP);
    return open_workspace(store, writable && file_size(store->path) >= 0, error);
}

void store_close(Store *store) {
    if (!store) return;
    disconnect(store);
    store_close_backlog(store);
    if (store->run_lock >= 0) close(store->run_lock);
    if (store->pending_lock >= 0) close(store->pending_lock);
    arena_free(store->scratch);
    arena_free(store->arena);
    free(store);
}

static void close_store(void *store) { store_close(store); }

void store_close_with(Arena *arena, Store *store) { arena_defer(arena, close_store, store); }

bool store_is_present(const Store *store, Error *error) {
    struct stat now;
    if (store->purpose == STORE_PRIVATE) return true;
    if (stat(store->path, &now) == 0 && now.st_dev == store->file.st_dev && now.st_ino == store->file.st_ino)
        return true;
    return fail_system(error, "the store %s was removed during the run, so the run is not stored", store->path);
}

const char *store_workspace(const Store *store) { return store->workspace; }

char *store_run_directory(const Store *store, const Run *run, Arena *arena) {
    return path_join(arena, store->workspace, arena_format(arena, "runs/%s", run->id));
}

static const char *lock_path(const Store *store, const Run *run, Arena *arena) {
    return path_join(arena, store_run_directory(store, run, arena), "lock");
}

/* The kernel drops the lock when tare ends, however it ends. */
bool store_hold_run(Store *store, const Run *run, Error *error) {
    if (text_equal(store->held_run, run->id)) return true;
    if (store->run_lock >= 0) close(store->run_lock);
    store->run_lock = -1;
    store->held_run = NULL;
    if (!directory_make(store_run_directory(store, run, store->scratch), error)) return false;
    if (store->purpose == STORE_PRIVATE)
        return true; /* a requeued job must not wait for its twin on a node that is lost */
    const char *path = lock_path(store, run, store->scratch);
    store->run_lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (store->run_lock < 0) return fail_system(error, "cannot write %s: %m", path);
    /* Any other failure is a file system without locks, where a live run cannot be told from a killed one. */
    bool is_taken = fcntl(store->run_lock, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
                    (errno == EAGAIN || errno == EACCES);
    if (is_taken) return fail_input(error, "run %s is still running", run->id);
    store->held_run = arena_text(store->arena, run->id);
    return true;
}

bool store_run_is_live(const Store *store, const Run *run, Arena *arena) {
    int descriptor = open(lock_path(store, run, arena), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    struct flock lock = {.l_type = F_RDLCK};
    bool is_live = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    return is_live;
}
