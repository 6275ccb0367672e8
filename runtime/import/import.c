#include "import/import.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/baseline.h"
#include "analysis/points.h"
#include "base/file.h"
#include "base/text.h"
#include "import/naming.h"

typedef struct {
    Import *import;
    Part part;
    Arena *scratch; /* of one repetition */
    Run run;        /* the import's, with what this file adds */
    CaseImporter cases;
    const Value *shard;   /* if the file is one */
    const char *shard_id; /* of the run that it was */
    bool has_own_id, has_own_time;
    bool has_begun; /* its transaction has */
    bool has_store_failed;
    Error store_error; /* which the parser's own message would hide */
} FileImport;

static void take_identity(FileImport *file, const Value *about) {
    Arena *arena = file->import->arena;
    Run *run = &file->run;
    bool is_first_file = !file->import->file_count;
    const char *id = value_get_text(about, "id");
    if (file->import->is_one_file && !file->has_begun && run_id_is_valid(id)) {
        run->id = arena_text(arena, id);
        file->has_own_id = true;
    }
    if (!run->name) run->name = arena_text(arena, value_get_text(about, "name"));
    if (is_first_file) run->seed = (uint32_t)fmin(fmax(value_get_number(about, "seed", run->seed), 0), UINT32_MAX);
    int64_t started = import_read_time(value_get(about, "started"));
    if (!started) return;
    file->has_own_time = true;
    if (is_first_file || started < run->started) run->started = started;
}

/* What earlier files and the command line have said stands. */
static void merge_map(Arena *arena, Value **earlier, const Value *given) {
    if (value_is(given, VALUE_MAP)) *earlier = value_overlay(arena, value_spelt(arena, given), *earlier);
}

static void make_text(Value *map, const char *key) {
    const Value *given = value_get(map, key);
    if (given && given->kind != VALUE_NULL) value_put_text(map, key, value_to_text(map->arena, given));
}

/* Reports take these facts to be text, but a file may give a commit that is all digits as a number. */
static const Value *with_textual_facts(Arena *arena, const Value *given) {
    if (!value_is(given, VALUE_MAP)) return NULL;
    Value *environment = value_overlay(arena, given, NULL);
    make_text(environment, "host");
    make_text(environment, "cpu");
    if (!value_get(given, "git") || value_is(value_get(given, "git"), VALUE_NULL)) return environment;
    if (!value_is(value_get(given, "git"), VALUE_MAP)) return value_without(arena, environment, "git");
    Value *git = value_overlay(arena, value_get(given, "git"), NULL);
    make_text(git, "commit");
    make_text(git, "branch");
    value_put(environment, "git", git);
    return environment;
}

static void take_description(FileImport *file, const Value *about) {
    Arena *arena = file->import->arena;
    Run *run = &file->run;
    const Value *environment = with_textual_facts(arena, value_get(about, "environment"));
    const char *commit = environment_commit(environment), *earlier = run_commit(run);
    if (commit && earlier && strcmp(commit, earlier) != 0)
        warnings_add(run->warnings, "its files are from several commits; --each makes a run of each file");
    if (!run->note) run->note = arena_text(arena, value_get_text(about, "note"));
    warnings_add_all(run->warnings, value_get(about, "warnings"));
    merge_map(arena, &run->environment, environment);
    if (baseline_failed_gate(value_get(about, "environment"))) baseline_note_gate(run, true);
    merge_map(arena, &run->labels, value_get(about, "labels"));
    merge_map(arena, &run->vars, value_get(about, "vars"));
    merge_map(arena, &run->devices, value_get(about, "devices"));
    merge_map(arena, &run->phases, value_get(about, "phases"));
    const Value *variants = value_get(about, "variants");
    for (size_t i = run->variants->length; i < value_count(variants); i++)
        value_push_text(run->variants, value_to_text(arena, value_at(variants, i)));

    /* A run can have either of these statuses without any of its cases showing it. */
    Status status = status_from_name(value_get_text(about, "status"));
    if (status == STATUS_ERROR) run->status = status;
    if (status == STATUS_INTERRUPTED && run->status != STATUS_ERROR) run->status = status;
}

static bool take_run(FileImport *file, const Value *about, Error *error) {
    Import *import = file->import;
    const Value *shard = value_get(value_get(about, "environment"), "shard");
    if (shard && !import->is_one_file) {
        if (!shards_check_next(&import->shards, &file->run, value_get(about, "environment"), import->arena, error))
            return false;
        file->shard = value_spelt(import->arena, shard);
        file->shard_id = arena_text(import->arena, value_get_text(about, "id"));
    }
    if (value_get_flag(about, "is_one_trial", false)) file->cases.is_one_trial = true;
    if (value_is(value_get(about, "settings"), VALUE_MAP))
        file->cases.settings = value_spelt(import->arena, value_get(about, "settings"));
    import->entry_count = (size_t)fmin(fmax(value_get_number(about, "entries", (double)import->entry_count), 0), 1e9);
    take_identity(file, about);
    take_description(file, about);
    return true;
}

/* A file without an id is known by its content and, if it has no time of its own to tell it from its twin, its path. */
static bool make_id_from_content(FileImport *file, Error *error) {
    Input *input = input_open(file->part, error);
    if (!input) return false;
    const char *path = file->has_own_time ? "" : path_absolute(file->scratch, file->part.name);
    uint64_t hash = text_hash(path, strlen(path));
    Buffer piece = {0};
    bool ok;
    while ((ok = input_read(input, &piece, error)) && piece.length) {
        hash = text_hash_more(hash, piece.data, piece.length);
        piece.length = 0;
    }
    buffer_free(&piece);
    input_close(input);
    file->run.id = arena_format(file->import->arena, "%016llx", (unsigned long long)hash);
    return ok;
}

/* The transaction begins with the file's first case, since the parser may say what the run is before that. */
static bool begin_file(FileImport *file, Error *error) {
    Import *import = file->import;
    if (import->is_one_file && !file->has_own_id && !make_id_from_content(file, error)) return false;
    if (!file->run.name) file->run.name = "import";
    file->has_begun = true;
    if (!store_begin(import->store, error)) return false;
    if (file->run.row) return true;
    if (import->is_one_file) {
        if (!store_has_run(import->store, file->run.id, &import->was_stored_before, error)) return false;
        if (import->was_stored_before) return fail_input(error, "it is stored already");
    } else if (!import->is_in_memory && !store_hold_run(import->store, &file->run, error)) {
        return false;
    }
    return store_add_run(import->store, &file->run, NULL, error);
}

static bool take_emitted(void *context, const Value *emitted, Error *error) {
    FileImport *file = context;
    if (value_get(emitted, "run")) return take_run(file, value_get(emitted, "run"), error);
    arena_reset(file->scratch);
    bool ok = file->has_begun || begin_file(file, error);
    if (ok && import_repetition(&file->cases, emitted, file->scratch, error)) return true;
    file->has_store_failed = error->exit_code != EXIT_INPUT;
    file->store_error = *error;
    return false;
}

static bool read_file(FileImport *file, Error *error) {
    Import *import = file->import;
    /* Unless the file says when it was measured, that is taken to be when it was last written. */
    struct stat status;
    if (!import->file_count && stat(file->part.path, &status) == 0)
        file->run.started = (int64_t)status.st_mtime * 1000000;
    Sink sink = {file, take_emitted};
    Value *options = value_overlay(import->arena, import->parser_options, NULL);
    value_put_text(options, "title", file->cases.title);
    if (import->entry) value_put_number(options, "entry", (double)import->entry);
    bool ok = import->lua->parse(import->interpreter, file->part, options, sink, error);
    if (!ok && file->has_store_failed) *error = file->store_error;
    if (!file->has_begun) return ok;
    if (ok) ok = store_update_run(import->store, &file->run, error);
    return store_end(import->store, ok, error);
}

bool import_file(Import *import, Part part, const char *title, Error *error) {
    if (!import->cases.count) import->cases = known_cases_new(import->arena);
    Arena *file_arena = arena_new();
    FileImport file = {.import = import, .part = part, .scratch = arena_new(), .run = import->run};
    file.run.warnings = value_to_texts(import->arena, import->run.warnings);
    file.run.variants = value_to_texts(import->arena, import->run.variants);
    file.cases = (CaseImporter){.store = import->store,
                                .run = &file.run,
                                .title = title,
                                .file_name = part.name,
                                .earlier = &import->cases,
                                .latest = known_cases_new(file_arena),
                                .touched = known_cases_new(file_arena)};
    bool ok = read_file(&file, error);
    if (ok) {
        import->run = file.run;
        import->file_count++;
        known_cases_add_all(&import->cases, &file.cases.touched);
        if (file.shard) shards_add(&import->shards, file.shard, file.shard_id, import->arena);
    }
    if (import->was_stored_before) import->run.id = file.run.id;
    arena_free(file.scratch);
    arena_free(file_arena);
    return ok || import->was_stored_before;
}

bool import_finish(Import *import, Result *result, Error *error) {
    Run *run = &import->run;
    if (run->status == STATUS_RUNNING) run->status = STATUS_OK;
    if (!import_settle_names(import->store, run, &import->cases, error)) return false;
    shards_finish(&import->shards, run, import->arena);
    /* Runs of one file each come by the thousand, and only the last of them is reported. */
    ResultOptions options = {.purpose = RESULT_OF_IMPORT, .ignores_baseline = import->is_one_file};
    return run_close(import->store, run, options, import->arena, result, error);
}
