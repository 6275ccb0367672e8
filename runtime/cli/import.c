#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/progress.h"
#include "cli/reporting.h"
#include "engine/import.h"

enum { LARGE_FILE_BYTES = 8 << 20 };

typedef struct {
    Invocation *invocation;
    Store *store;
    EngineExtensions lua;
    Session *session;
    Value *about; /* for the parser */
    size_t read_count, bad_count, skipped_count;
    bool fails_on_verdict;
} Importer;

/* What a case is called that its file does not name: the path below `root`, less its endings. */
static const char *title_of(Arena *arena, const char *path, const char *root) {
    const char *prefix = root ? path_join(arena, path_absolute(arena, root), "x") : NULL,
               *whole = path_absolute(arena, path);
    size_t length = prefix ? strlen(prefix) - 1 : 0;
    const char *name = prefix && !strncmp(whole, prefix, length) ? whole + length : path_name(path),
               *stem = path_name(name);
    const char *dot = strrchr(stem, '.');
    if (dot && text_index(dot, (const char *[]){".gz", ".xz", ".zst", ".bz2", NULL}) >= 0)
        stem = path_stem(arena, stem);
    return arena_format(arena, "%.*s%s", (int)(path_name(name) - name), name, path_stem(arena, stem));
}

static bool is_hidden(const char *title) { return *title == '.' || strstr(title, "/."); }

/* A map from each file's path to its title. Where titles would be equal, the paths are the titles. */
static Value *list_files(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Value *files = value_map(arena), *uses = value_map(arena), *seen = value_map(arena);
    for (size_t i = 0; i < invocation->words->length; i++) {
        const char *given = value_at(invocation->words, i)->text, *root = flag_text(invocation, "root");
        bool is_folder = file_is_directory(given);
        Value *paths = value_list(arena);
        if (is_folder) directory_list_files(given, paths);
        if (!paths->length) value_push_text(paths, given);
        for (size_t j = 0; j < paths->length; j++) {
            const char *path = value_at(paths, j)->text, *title = title_of(arena, path,
                                                                           root        ? root
                                                                           : is_folder ? given
                                                                                       : NULL);
            if (value_get(seen, path_absolute(arena, path)) || (is_folder && is_hidden(title_of(arena, path, given))))
                continue;
            value_put(seen, path_absolute(arena, path), NULL);
            value_put_text(files, path, strcmp(path, "-") ? title : "input");
            value_put_number(uses, title, value_get_number(uses, title, 0) + 1);
        }
    }
    for (size_t i = 0; i < files->length; i++)
        if (value_get_number(uses, value_at(files, i)->text, 0) > 1)
            value_set(files, value_key_at(files, i), value_key_at(files, i));
    return files;
}

static void show_reading(const char *name, int64_t done, int64_t total) {
    if (total >= LARGE_FILE_BYTES)
        progress_show(&(Progress){.subject = name, .stage = "reading", .done = done, .total = total});
}

/* A format is detected on a first reading, and a pipe can be read only once. */
static FILE *spool(const char *path, Error *error) {
    FILE *source = strcmp(path, "-") ? fopen(path, "re") : stdin, *copy = source ? tmpfile() : NULL;
    char piece[64 * 1024];
    bool ok = copy;
    for (size_t got; ok && (got = fread(piece, 1, sizeof piece, source));) ok = write_all(fileno(copy), piece, got);
    if (!ok || ferror(source)) ok = fail_input(error, "cannot read %s: %m", path);
    if (source && source != stdin) fclose(source);
    if (!ok && copy) fclose(copy);
    return ok ? copy : NULL;
}

/* False if the store has failed. A file that cannot be read is told of and counted. */
static bool read_file(Importer *importer, Import *import, const char *path, const char *title) {
    Invocation *invocation = importer->invocation;
    Error *error = &invocation->error;
    struct stat status;
    bool is_pipe = !strcmp(path, "-") || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
    FILE *copy = is_pipe ? spool(path, error) : NULL;
    Part part = {.path = copy ? arena_format(import->arena, "/proc/self/fd/%d", fileno(copy)) : path, .name = path};
    bool ok = file_is_directory(path) ? fail_input(error, "the folder %s holds no file", path)
                                      : (copy || !is_pipe) && import_file(import, &importer->lua, importer->session,
                                                                          importer->about, part, title, error);
    if (copy) fclose(copy);
    progress_clear();
    if (!ok && error->exit_code != EXIT_INPUT) return false;
    if (!ok && !import->is_single)
        warnings_add(import->run.warnings, arena_format(import->arena, "left out: %s", error->message));
    if (!ok) error_print(error);
    *(!ok ? &importer->bad_count : import->was_stored_before ? &importer->skipped_count : &importer->read_count) += 1;
    return true;
}

/* Imports files[first] to files[end - 1] as one run. */
static bool import_run(Importer *importer, const Value *files, size_t first, size_t end) {
    Invocation *invocation = importer->invocation;
    Arena *arena = arena_new();
    Import import = {arena, importer->store, run_new(arena, flag_text(invocation, "name")),
                     flag_text(invocation, "each")};
    import.run.labels = value_overlay(arena, flag_pairs(invocation, "label"), NULL);
    if (flag_text(invocation, "commit")) {
        Value *git = value_map(arena);
        value_put_text(git, "commit", flag_text(invocation, "commit"));
        value_put(import.run.environment, "git", git);
    }
    bool ok = true;
    for (size_t i = first; ok && i < end; i++)
        ok = read_file(importer, &import, value_key_at(files, i)->text, value_at(files, i)->text);
    ok = ok && (!import.run.row || import_finish(&import, &invocation->error));
    importer->fails_on_verdict = import.run.fails_on_verdict && !import.is_single;
    if (import.run.row || import.was_stored_before) invocation->run_id = arena_text(invocation->arena, import.run.id);
    arena_free(arena);
    return ok;
}

static int import_all(Importer *importer) {
    Invocation *invocation = importer->invocation;
    const Value *files = list_files(invocation);
    bool is_each = flag_text(invocation, "each"), ok = true;
    input_watch(show_reading);
    for (size_t first = 0, step = is_each ? 1 : files->length; ok && first < files->length; first += step)
        ok = import_run(importer, files, first, first + step);
    input_watch(NULL);
    if (!ok) return invocation_fail(invocation);
    if (is_each)
        message("tare: %zu run(s) stored, and %zu that were stored already", importer->read_count,
                importer->skipped_count);
    if (!files->length) message("tare: error: there is no file to import but hidden ones");
    if (!invocation->run_id) return EXIT_INPUT;
    Run run;
    if (!store_find_run(importer->store, invocation->run_id, NULL, invocation->arena, &run, &invocation->error))
        return invocation_fail(invocation);
    if (!script_report(invocation->script, importer->store, &run)) return EXIT_SYSTEM;
    if (!is_each && run.status != STATUS_OK) message("tare: run %.8s: not every case passed", run.id);
    int exit_code = is_each ? 0 : run.status == STATUS_INTERRUPTED ? EXIT_TRIAL_FAILED : status_exit_code(run.status);
    return exit_code                    ? exit_code
           : importer->bad_count        ? EXIT_TRIAL_FAILED
           : importer->fails_on_verdict ? EXIT_WORSE
                                        : 0;
}

static int run(Invocation *invocation) {
    Script *script = invocation_script(invocation);
    PlanExtensions checks = script_plan_extensions(script);
    const char *format = flag_text(invocation, "format");
    const Recipe *own = invocation->recipe ? &(Recipe){.tree = invocation->recipe, .directory = "."} : NULL;
    if ((format && !checks.check_parser(checks.context, format, invocation->arena, &invocation->error)) ||
        !load_reporters(invocation, own, &(Audience){0}))
        return invocation_fail(invocation);
    Importer importer = {invocation, store_open(invocation->workspace, true, &invocation->error),
                         script_engine_extensions(script)};
    if (!importer.store) return invocation_fail(invocation);
    importer.about = value_map(invocation->arena);
    value_put_text(importer.about, "format", format);
    value_put(importer.about, "is_import", value_flag(invocation->arena, true));
    value_put(importer.about, "with", flag_pairs(invocation, "with"));
    importer.session = importer.lua.open(importer.lua.context, ".");
    int exit_code = import_all(&importer);
    importer.lua.close(importer.session);
    store_close(importer.store);
    return exit_code;
}

static const Flag FLAGS[] = {
    {"format", 'f', TAKES_VALUE, "NAME", "the files' format (default: detected for each)"},
    {"with", 0, TAKES_PAIR, "KEY=VALUE", "an option of the format"},
    {"each", 0, TAKES_NOTHING, NULL, "make a run of each file, and skip those that are stored already"},
    {"name", 0, TAKES_VALUE, "NAME", "the run's name (default: the file's own, or its format)"},
    {"label", 0, TAKES_PAIR, "KEY=VALUE", "store a label with the run"},
    {"commit", 0, TAKES_VALUE, "HASH", "the commit that was measured (default: the file's own)"},
    {"root", 0, TAKES_VALUE, "DIR", "name the case of a log by its path below this folder"},
    {0},
};

const CommandLine IMPORT_COMMAND = {
    .name = "import",
    .usage = "PATH...",
    .summary = "Store other tools' logs and result files as a run",
    .details = "A PATH is a file, a folder of them, or - for standard input. Files may be compressed.\n"
               "Formats: tare, megatron, dynamo, devicefarm, tflite, observer, xctest, perfzero, hyperfine, gbench,\n"
               "pytest-benchmark, go, llama-bench, mllog, loadgen, bencher, action-benchmark and csv.\n",
    .examples = "  tare import train.log.gz\n"
                "  go test -bench . -count 10 | tare import -\n"
                "  tare import --each nightly-results/\n",
    .flags = {FLAGS, REPORTER_FLAGS},
    .min_words = 1,
    .max_words = SIZE_MAX,
    .run = run,
};
