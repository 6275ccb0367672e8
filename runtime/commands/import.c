#include "commands/import.h"

#include "base/message.h"
#include "commands/commands.h"
#include "commands/progress.h"
#include "commands/reporting.h"
#include "import/archive.h"
#include "import/files.h"

enum { LARGE_FILE_BYTES = 8 << 20 };

typedef struct {
    Invocation *invocation;
    Store *store;
    Interpreter *interpreter;
    Arena *file_arena; /* holds the file in hand open */
    Part part;
    size_t stored_count, unreadable_count, known_count; /* of files */
} Importer;

static void show_reading(const char *name, int64_t done, int64_t total) {
    if (total >= LARGE_FILE_BYTES)
        progress_show(&(Progress){.subject = name, .activity = "reading", .done = done, .total = total});
}

/* `better` may be given once for each metric, and the others' last value stands. */
static const Value *format_options(const Invocation *invocation, Arena *arena) {
    Value *options = flag_text_pairs(invocation, "with");
    const Value *given = flag_list(invocation, "with");
    const char *directions = NULL;
    for (size_t i = 0; i < given->length; i++) {
        const char *direction = value_get_text(value_at(given, i), "better");
        if (direction) directions = directions ? arena_format(arena, "%s,%s", directions, direction) : direction;
    }
    if (directions) value_put_text(options, "better", directions);
    return options;
}

static Import import_from_flags(const Invocation *invocation, Store *store, Interpreter *interpreter, Arena *arena) {
    Value *parser_options = value_map(arena);
    value_put_text(parser_options, "format", flag_text(invocation, "format"));
    value_put(parser_options, "is_import", value_flag(arena, true));
    value_put(parser_options, "with", format_options(invocation, arena));
    Import import = {.arena = arena,
                     .store = store,
                     .lua = &invocation->lua.engine.metrics,
                     .interpreter = interpreter,
                     .parser_options = parser_options,
                     .run = run_new(arena, flag_text(invocation, "name")),
                     .is_one_file = flag_is_given(invocation, "each")};
    import.run.labels = flag_text_pairs(invocation, "label");
    if (flag_is_given(invocation, "commit")) run_note(&import.run, "git", "commit", flag_text(invocation, "commit"));
    return import;
}

const char *import_into_memory(Invocation *invocation, Store *store, const char *path, const char *title) {
    Arena *arena = invocation->arena;
    Error *error = &invocation->error;
    const EngineExtensions *lua = &invocation->lua.engine;
    Import import = import_from_flags(invocation, store, lua->open(lua->context, "."), arena);
    import.is_in_memory = true;
    Part part;
    Result unused;
    bool ok = import_open_file(arena, path, &part, error) && import_file(&import, part, title, error);
    lua->close(import.interpreter);
    if (ok && !import.run.row) ok = fail_input(error, "%s holds no benchmark", path);
    return ok && import_finish(&import, &unused, error) ? import.run.id : NULL;
}

static Import import_new(const Importer *importer, Arena *arena) {
    return import_from_flags(importer->invocation, importer->store, importer->interpreter, arena);
}

static bool open_next_file(Importer *importer, const char *path) {
    arena_free(importer->file_arena);
    importer->file_arena = arena_new();
    return import_open_file(importer->file_arena, path, &importer->part, &importer->invocation->error);
}

/* False only if the store has failed. A file that cannot be read is told of and counted. */
static bool read_file(Importer *importer, Import *import, ImportFile file) {
    Error *error = &importer->invocation->error;
    input_watch(show_reading);
    bool ok = import->entry > 1 || open_next_file(importer, file.path);
    ok = ok && import_file(import, importer->part, file.title, error);
    input_watch(NULL);
    progress_clear();
    if (ok && import->was_stored_before) importer->known_count++;
    else if (ok && import->run.row) importer->stored_count++;
    if (ok) return true;

    if (error->exit_code != EXIT_INPUT) return false;
    warnings_add(import->run.warnings, arena_format(import->arena, "left out: %s", error->message));
    error_print(error);
    importer->unreadable_count++;
    return true;
}

static int report_import(const Importer *importer, Result *result) {
    result->incidents.has_unreadable_file = importer->unreadable_count > 0;
    report_result(importer->invocation, importer->store, result);
    return conclude(importer->invocation, result);
}

static int conclude_without_run(const Importer *importer) {
    if (importer->unreadable_count) return EXIT_INPUT; /* Each such file has had its message. */
    fail_input(&importer->invocation->error, "these files describe results, but hold none");
    return invocation_fail(importer->invocation);
}

static int import_as_one_run(Importer *importer, ImportFiles files) {
    Invocation *invocation = importer->invocation;
    Import import = import_new(importer, invocation->arena);
    for (size_t i = 0; i < files.count; i++)
        if (!read_file(importer, &import, files.items[i])) return invocation_fail(invocation);
    if (!import.run.row) return conclude_without_run(importer);
    Result result;
    if (!import_finish(&import, &result, &invocation->error)) return invocation_fail(invocation);
    return report_import(importer, &result);
}

/* Sets *run_id if a run of the file is in the store afterwards. Most files have one entry, and some a whole history. */
static bool import_by_itself(Importer *importer, ImportFile file, const char **run_id) {
    Invocation *invocation = importer->invocation;
    bool ok = true;
    for (size_t entry = 1, entry_count = 1; ok && entry <= entry_count; entry++) {
        Import import = import_new(importer, arena_new());
        import.entry = entry;
        Result unused;
        ok = read_file(importer, &import, file);
        if (ok && import.run.row) ok = import_finish(&import, &unused, &invocation->error);
        if (import.run.row || import.was_stored_before) *run_id = arena_text(invocation->arena, import.run.id);
        if (import.entry_count) entry_count = import.entry_count;
        arena_free(import.arena);
    }
    return ok;
}

/* What became of old runs is no failure now, so the last of them is only shown. */
static int report_last_run(const Importer *importer, const char *last_id) {
    Invocation *invocation = importer->invocation;
    message("tare: %zu run(s) stored, and %zu that were stored already", importer->stored_count, importer->known_count);
    if (!last_id) return conclude_without_run(importer);
    Run last;
    Result result;
    ResultOptions options = {.purpose = RESULT_OF_REPORT};
    if (!store_find_run(importer->store, last_id, NULL, invocation->arena, &last, &invocation->error) ||
        !result_build(importer->store, &last, &options, invocation->arena, &result, &invocation->error))
        return invocation_fail(invocation);
    return report_import(importer, &result);
}

static int import_each(Importer *importer, ImportFiles files) {
    const char *last_id = NULL;
    for (size_t i = 0; i < files.count; i++)
        if (!import_by_itself(importer, files.items[i], &last_id)) return invocation_fail(importer->invocation);
    return report_last_run(importer, last_id);
}

static bool check_only_archives(Invocation *invocation, ImportFiles files) {
    static const char *const flags[] = {"format", "with", "name", "label", "commit", "root"};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flag_is_given(invocation, flags[i]))
            return fail_input(&invocation->error, "an archive's runs are stored as they are, so --%s has no place",
                              flags[i]);
    for (size_t i = 0; i < files.count; i++)
        if (!is_runs_archive(files.items[i].path))
            return fail_input(&invocation->error, "%s is no archive of runs, so import it apart from those",
                              files.items[i].path);
    return true;
}

static int import_archives(Importer *importer, ImportFiles files) {
    Invocation *invocation = importer->invocation;
    if (!check_only_archives(invocation, files)) return invocation_fail(invocation);
    ArchiveTally tally = {0};
    for (size_t i = 0; i < files.count; i++)
        if (!runs_archive_read(files.items[i].path, importer->store, invocation->arena, &tally, &invocation->error))
            return invocation_fail(invocation);
    importer->stored_count = tally.stored_count;
    importer->known_count = tally.known_count;
    return report_last_run(importer, tally.last_id);
}

static int import_all(Importer *importer, ImportFiles files) {
    for (size_t i = 0; i < files.count; i++)
        if (is_runs_archive(files.items[i].path)) return import_archives(importer, files);
    if (flag_is_given(importer->invocation, "each")) return import_each(importer, files);
    return import_as_one_run(importer, files);
}

bool import_check_format(Invocation *invocation) {
    const PlanExtensions *lua = &invocation->lua.plan;
    const char *format = flag_text(invocation, "format");
    return !format || lua->check_parser(lua->context, format, invocation->arena, &invocation->error);
}

static bool check_flags(Invocation *invocation) {
    if (!import_check_format(invocation)) return false;
    /* A script names its reporters as a recipe does. */
    Recipe of_script = {.tree = invocation->recipe, .directory = "."};
    return load_reporters(invocation, invocation->recipe ? &of_script : NULL, NULL);
}

static int run(Invocation *invocation) {
    if (!check_flags(invocation)) return invocation_fail(invocation);
    ImportFiles files = import_list_files(invocation->arena, invocation->words, flag_text(invocation, "root"));
    if (!files.count) {
        fail_input(&invocation->error, "there is no file to import but hidden ones");
        return invocation_fail(invocation);
    }
    Importer importer = {.invocation = invocation,
                         .store = store_open(invocation->workspace, true, &invocation->error)};
    if (!importer.store) return invocation_fail(invocation);
    const EngineExtensions *lua = &invocation->lua.engine;
    importer.interpreter = lua->open(lua->context, ".");
    importer.file_arena = arena_new();
    int exit_code = import_all(&importer, files);
    arena_free(importer.file_arena);
    lua->close(importer.interpreter);
    store_close(importer.store);
    return exit_code;
}

static const Flag FLAGS[] = {
    {"format", 'f', TAKES_VALUE, "NAME", "the files' format (default: detected for each)"},
    {"with", 0, TAKES_PAIR, "KEY=VALUE", "an option of the format, or better=METRIC:higher for any"},
    {"each", 0, TAKES_NOTHING, NULL, "make a run of each file, and skip those that are stored already"},
    {"name", 0, TAKES_VALUE, "NAME", "the run's name (default: the file's own, or its format)"},
    {"label", 0, TAKES_PAIR, "KEY=VALUE", "store a label with the run"},
    {"commit", 0, TAKES_VALUE, "HASH", "the commit that was measured (default: the file's own)"},
    {"root", 0, TAKES_VALUE, "DIR", "name the case of a log by its path below this folder"},
    {0},
};

const Subcommand IMPORT_COMMAND = {
    .name = "import",
    .usage = "PATH...",
    .summary = "Store other tools' logs and result files as a run",
    .details =
        "A PATH is a file, a folder of them, or - for standard input. Files may be compressed.\n"
        "An archive from `tare export` gives the runs that the workspace lacks.\n"
        "Formats: action-benchmark, asv, bencher, benchmarkdotnet, criterion, csv, devicefarm, dynamo, gbench, go,\n"
        "hyperfine, jmh, libtest, llama-bench, loadgen, megatron, mllog, nccl, nemo, nvbench, observer, perfzero,\n"
        "pyperf, pytest-benchmark, tare, tflite, trainer-state, trtexec, vllm and xctest.\n",
    .examples = "  tare import train.log.gz\n"
                "  go test -bench . -count 10 | tare import -\n"
                "  tare import --each nightly-results/\n",
    .flags = {FLAGS, REPORTER_FLAGS},
    .min_words = 1,
    .max_words = SIZE_MAX,
    .run = run,
};
