#include "engine/import.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "analysis/points.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "engine/collector.h"

/* What is known of a stored case, as the numbers of a series. */
enum { KNOWN_ROW, KNOWN_LAST_TRIAL, KNOWN_EARLIER_TRIALS, KNOWN_SETTINGS, KNOWN_COUNT };

typedef struct {
    Import *import;
    Part part;
    const char *title;
    Arena *scratch;    /* of one finding */
    Run run;           /* the import's, with what this file adds */
    Value *cases;      /* those that this file has touched */
    const char *shard; /* its number, if it is one */
    size_t new_count;
    bool has_begun, has_own_time, is_one_trial, store_has_failed;
    Error store_error;
} FileImport;

static int64_t read_time(const Value *time) {
    return value_is(time, VALUE_NUMBER) ? (fabs(time->number) < 1e11 ? (int64_t)(time->number * 1e6) : 0)
                                        : clock_parse(time ? time->text : NULL);
}

static bool is_fit_for_an_id(const char *id) {
    return id && *id && *id != '.' && strlen(id) <= 128 &&
           !id[strspn(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-")];
}

/* What earlier files and the command line have said stands. */
static Value *merged(Arena *arena, const Value *earlier, const Value *given) {
    return value_overlay(arena, value_is(given, VALUE_MAP) ? value_spelt(arena, given) : NULL, earlier);
}

/* A shard that came twice would double its trials. */
static bool take_shard(FileImport *file, const Value *shard, Error *error) {
    if (!shard || file->import->is_single) return true;
    Arena *arena = file->import->arena;
    const Value *first = value_get(file->run.environment, "shard");
    file->shard = arena_text(arena, value_to_text(arena, value_get(shard, "number")));
    if (first && (!text_equal(value_get_text(first, "plan"), value_get_text(shard, "plan")) ||
                  value_get_number(first, "count", 0) != value_get_number(shard, "count", 0)))
        return fail_input(error, "it is a shard of another plan than the files before it");
    return !value_get(file->import->shards, file->shard) || fail_input(error, "shard %s is given twice", file->shard);
}

static void take_run(FileImport *file, const Value *about) {
    Arena *arena = file->import->arena;
    Run *run = &file->run;
    bool is_first = !file->import->file_count;
    const char *id = value_get_text(about, "id"), *name = value_get_text(about, "name");
    if (file->import->is_single && is_fit_for_an_id(id) && !file->has_begun) run->id = arena_text(arena, id);
    if (!run->name) run->name = arena_text(arena, name);
    if (is_first) run->seed = (uint32_t)fmin(fmax(value_get_number(about, "seed", run->seed), 0), UINT32_MAX);
    int64_t started = read_time(value_get(about, "started"));
    if (started && (is_first || started < run->started)) run->started = started;
    file->has_own_time |= started != 0;
    file->is_one_trial |= value_get_flag(about, "is_one_trial", false);

    const Value *environment = value_get(about, "environment"), *warnings = value_get(about, "warnings");
    const char *commit = value_get_text(value_get(environment, "git"), "commit");
    const char *earlier = value_get_text(value_get(run->environment, "git"), "commit");
    if (commit && earlier && strcmp(commit, earlier) != 0)
        warnings_add(run->warnings, "its files are from several commits; --each makes a run of each file");
    for (size_t i = 0; i < value_count(warnings); i++)
        warnings_add(run->warnings, value_to_text(arena, value_at(warnings, i)));
    run->environment = merged(arena, run->environment, environment);
    run->labels = merged(arena, run->labels, value_get(about, "labels"));
    run->vars = merged(arena, run->vars, value_get(about, "vars"));
    run->devices = merged(arena, run->devices, value_get(about, "devices"));
    run->phases = merged(arena, run->phases, value_get(about, "phases"));
    for (size_t i = 0; i < value_count(value_get(about, "variants")); i++)
        if (i == run->variants->length)
            value_push_text(run->variants, value_to_text(arena, value_at(value_get(about, "variants"), i)));
    /* Neither need show in any case. */
    Status status = status_from_name(value_get_text(about, "status"));
    if (status == STATUS_ERROR || (status == STATUS_INTERRUPTED && run->status != STATUS_ERROR)) run->status = status;
}

/* A file without an id is known by its content and, if it has no time of its own to tell it from its twin, its path. */
static bool name_by_content(FileImport *file, Error *error) {
    Input *input = input_open(file->part, error);
    Buffer piece = {0};
    const char *path = path_absolute(file->scratch, file->part.name);
    uint64_t hash = text_hash(path, file->has_own_time ? 0 : strlen(path));
    bool ok = input;
    for (; ok && (ok = input_read(input, &piece, error)) && piece.length; piece.length = 0)
        hash = text_hash_more(hash, piece.data, piece.length);
    buffer_free(&piece);
    input_close(input);
    file->run.id = arena_format(file->import->arena, "%016llx", (unsigned long long)hash);
    return ok;
}

static bool begin(FileImport *file, Error *error) {
    Import *import = file->import;
    if (import->is_single && file->run.id == import->run.id && !name_by_content(file, error)) return false;
    if (!file->run.name) file->run.name = "import";
    file->has_begun = true;
    if (!store_begin(import->store, error)) return false;
    if (import->is_single && !store_has_run(import->store, file->run.id, &import->was_stored_before, error))
        return false;
    if (import->was_stored_before) return fail_input(error, "it is stored already");
    return file->run.row || ((import->is_single || store_hold_run(import->store, &file->run, error)) &&
                             store_add_run(import->store, &file->run, NULL, error));
}

static const char *full_key(Arena *arena, const Case *subject, const char *name) {
    return arena_format(arena, "%s\n%s\n%s", name, subject->device ? subject->device : "",
                        subject->variant ? subject->variant : "");
}

static const double *known_case(const FileImport *file, const char *key) {
    const Value *known = value_get(file->cases, key);
    if (!known) known = value_get(file->import->cases, key);
    return known ? known->series : NULL;
}

static Case describe_case(const FileImport *file, const Value *finding, Value *params) {
    Arena *arena = file->scratch;
    const Value *name = value_get(finding, "case"), *given = value_get(finding, "params"),
                *outcome = value_get(finding, "outcome");
    if (!name) name = value_get(finding, "title");
    for (size_t i = 0; value_is(given, VALUE_MAP) && i < given->length; i++)
        value_put_text(params, value_key_at(given, i)->text, value_to_text(arena, value_at(given, i)));
    Value *rules = value_map(arena), *warnings = value_list(arena);
    if (!value_get_flag(finding, "gate", true)) value_put(rules, "gate", value_flag(arena, false));
    for (const char *const *rule = (const char *const[]){"compare", "pairing", NULL}; *rule; rule++)
        if (value_is(value_get(finding, *rule), VALUE_MAP)) value_put(rules, *rule, value_get(finding, *rule));
    for (size_t i = 0; i < value_count(value_get(outcome, "warnings")); i++)
        value_push_text(warnings, value_to_text(arena, value_at(value_get(outcome, "warnings"), i)));
    return (Case){
        .class_name = value_get_text(finding, "class"),
        .method = name ? value_to_text(arena, name) : file->title,
        .params = params,
        .parent = value_get_text(finding, "parent"),
        .device = value_get_text(finding, "device"),
        .variant = value_get_text(finding, "variant"),
        .rules = rules,
        .status = status_from_name(value_get_text(outcome, "status")),
        .message = value_get_text(outcome, "message"),
        .log = value_get_text(outcome, "log"),
        .warnings = warnings,
        .extra = value_is(value_get(finding, "extra"), VALUE_MAP) ? value_get(finding, "extra") : NULL,
    };
}

static bool add_case(FileImport *file, Case *subject, double *known, Error *error) {
    if (file->import->cases->length + ++file->new_count > PLAN_MAX_CASES)
        return fail_input(error, "it brings the run past the limit of 100,000 cases");
    const double *parent = subject->parent ? known_case(file, full_key(file->scratch, subject, subject->parent)) : NULL;
    subject->parent_row = parent ? (int64_t)parent[KNOWN_ROW] : 0;
    if (!store_add_case(file->import->store, &file->run, subject, error)) return false;
    known[KNOWN_ROW] = (double)subject->row;
    return true;
}

/* A case that an earlier file has too gains trials, unless their settings differ: then its file tells it apart. */
static double *find_case(FileImport *file, const Value *finding, Case *subject, Error *error) {
    Arena *arena = file->scratch;
    Value *params = value_map(arena);
    *subject = describe_case(file, finding, params);
    const Value *settings = value_get(subject->extra, "settings");
    const char *settings_text = settings ? json_text(arena, settings) : "";
    double mark = (double)(text_hash(settings_text, strlen(settings_text)) >> 12);
    const Value *earlier = value_get(
        file->import->cases, full_key(arena, subject, case_id(arena, subject->class_name, subject->method, params)));
    if (earlier && earlier->series[KNOWN_SETTINGS] != mark) value_put_text(params, "file", file->title);
    subject->id = case_id(arena, subject->class_name, subject->method, params);
    const char *key = full_key(arena, subject, subject->id);
    const Value *own = value_get(file->cases, key);
    double *known = own ? (double *)own->series : arena_allocate(file->import->arena, KNOWN_COUNT * sizeof *known);
    if (!own && (earlier = value_get(file->import->cases, key))) {
        memcpy(known, earlier->series, KNOWN_COUNT * sizeof *known);
        known[KNOWN_EARLIER_TRIALS] = known[KNOWN_LAST_TRIAL];
    }
    bool is_new = !known[KNOWN_ROW];
    known[KNOWN_SETTINGS] = mark;
    if (is_new && !add_case(file, subject, known, error)) return NULL;
    subject->row = (int64_t)known[KNOWN_ROW];
    if (own) return known;
    value_put(file->cases, key, value_series(file->import->arena, known, KNOWN_COUNT));
    Store *store = file->import->store;
    bool ok =
        is_new ||
        ((!subject->status || subject->status == STATUS_OK || store_update_case(store, subject, error)) &&
         (file->is_one_trial ||
          store_warn_case(store, subject, "its trials come from several files; --each keeps files apart", error)));
    return ok ? known : NULL;
}

static int small_number(const Value *finding, const char *key, int otherwise) {
    double number = value_get_number(finding, key, otherwise);
    return fabs(number) <= 1e9 ? (int)number : otherwise;
}

static bool add_trial(FileImport *file, const Value *finding, const Case *subject, double *known, Error *error) {
    Collector *collector = collector_new(file->scratch, NULL);
    Trial *trial = &collector->groups[0]->trial;
    if (!collector_add_finding(collector, collector->groups[0], finding, error) || !collector_reduce(collector, error))
        return error_prefix(error, "%s: ", subject->id);
    int number = small_number(finding, "number", 0);
    trial->number = number ? (int)known[KNOWN_EARLIER_TRIALS] + number : (int)known[KNOWN_LAST_TRIAL] + 1;
    known[KNOWN_LAST_TRIAL] = fmax(known[KNOWN_LAST_TRIAL], trial->number);
    trial->attempt = small_number(finding, "attempt", 1);
    trial->started = read_time(value_get(finding, "started"));
    trial->exit_code = small_number(finding, "exit_code", NO_EXIT_CODE);
    trial->signal = value_get_text(finding, "signal");
    trial->log = value_get_text(finding, "log");
    trial->files = value_list(file->scratch);
    for (size_t i = 0; i < value_count(value_get(finding, "files")); i++)
        value_push_text(trial->files, value_to_text(file->scratch, value_at(value_get(finding, "files"), i)));
    return store_add_trial(file->import->store, subject, trial, error);
}

static bool take_finding(void *context, const Value *finding, Error *error) {
    FileImport *file = context;
    if (value_get(finding, "run")) {
        if (!take_shard(file, value_get(value_get(value_get(finding, "run"), "environment"), "shard"), error))
            return false;
        take_run(file, value_get(finding, "run"));
        return true;
    }
    arena_reset(file->scratch);
    Case subject;
    double *known = file->has_begun || begin(file, error) ? find_case(file, finding, &subject, error) : NULL;
    bool is_a_trial = value_get(finding, "metrics") || value_get(finding, "status");
    if (known && (!is_a_trial || add_trial(file, finding, &subject, known, error))) return true;
    file->store_has_failed = error->exit_code != EXIT_INPUT;
    file->store_error = *error;
    return false;
}

bool import_file(Import *import, const EngineExtensions *lua, Session *session, const Value *about, Part part,
                 const char *title, Error *error) {
    if (!import->cases) import->cases = value_map(import->arena);
    FileImport file = {.import = import,
                       .part = part,
                       .title = title,
                       .scratch = arena_new(),
                       .run = import->run,
                       .cases = value_map(import->arena)};
    file.run.warnings = (Value *)value_spelt(import->arena, import->run.warnings);
    struct stat status;
    if (!import->file_count && stat(part.path, &status) == 0) file.run.started = (int64_t)status.st_mtime * 1000000;
    bool ok = lua->parse(session, part, about, (Sink){&file, take_finding}, error);
    arena_free(file.scratch);
    if (!ok && file.store_has_failed) *error = file.store_error;
    if (file.has_begun) ok = store_end(import->store, ok && store_update_run(import->store, &file.run, error), error);
    if (import->was_stored_before) import->run.id = file.run.id;
    if (!ok) return import->was_stored_before;
    import->run = file.run;
    import->file_count++;
    if (file.shard && !import->shards) import->shards = value_map(import->arena);
    if (file.shard) value_put(import->shards, file.shard, NULL);
    for (size_t i = 0; i < file.cases->length; i++)
        value_set(import->cases, value_key_at(file.cases, i), value_at(file.cases, i));
    return true;
}

/* Shards that are all there make a run like any other. */
static void check_shards(Import *import) {
    Run *run = &import->run;
    Value *missing = value_list(import->arena), *environment = value_map(import->arena);
    int count = small_number(value_get(run->environment, "shard"), "count", 0);
    for (int number = 1; number <= count && number <= PLAN_MAX_CASES; number++)
        if (!value_get(import->shards, arena_format(import->arena, "%d", number)))
            value_push_text(missing, arena_format(import->arena, "%d/%d", number, count));
    for (size_t i = 0; i < run->environment->length; i++)
        if (strcmp(value_key_at(run->environment, i)->text, "shard") != 0)
            value_set(environment, value_key_at(run->environment, i), value_at(run->environment, i));
    run->environment = environment;
    if (!missing->length) return;
    const char *warning =
        arena_format(import->arena, "missing shard(s): %.400s", value_to_text(import->arena, missing));
    warnings_add(run->warnings, warning);
    message("tare: error: %s", warning);
    run->status = STATUS_INTERRUPTED;
}

bool import_finish(Import *import, Error *error) {
    Tally tally = {.has_error = import->run.status == STATUS_ERROR};
    if (import->shards) check_shards(import);
    Run *run = &import->run;
    if (!points_tally_run(import->store, run, &tally, error)) return false;
    if (run->status != STATUS_INTERRUPTED) tally_demand_verdict(&tally, run);
    if (run->status != STATUS_INTERRUPTED || tally_status(&tally) != STATUS_OK) run->status = tally_status(&tally);
    run->fails_on_verdict = tally.has_forbidden_verdict;
    return points_close_run(import->store, run, error) && store_is_present(import->store, error);
}
