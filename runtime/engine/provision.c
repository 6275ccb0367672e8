#include "engine/provision.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "fetch/data.h"
#include "fetch/git.h"
#include "fetch/http.h"
#include "plan/shell.h"
#include "process/helper.h"
#include "recipe/source.h"

enum { SHOWN_BYTES = 1500 };

static void (*show_progress)(const Progress *progress);

static void show_downloads(const char *subject, int64_t done, int64_t total) {
    show_progress(&(Progress){.subject = subject, .activity = "downloading", .done = done, .total = total});
}

static bool is_wanted(const Provision *work, const char *sort, const char *name) {
    return !work->is_for_discovery ||
           value_get(work->plan->discovery_needs, arena_format(work->arena, "%s.%s", sort, name));
}

static const char *field(const Scope *scope, const Value *entry, const char *key) {
    return expand_text(scope, value_is_scalar(entry) && !strcmp(key, "url") ? entry : value_get(entry, key));
}

/* Anything without a scheme is a path, but for git's host:path. */
static const char *address(const Provision *work, const Scope *scope, const Value *entry) {
    const char *url = field(scope, entry, "url"), *local = path_join(work->arena, work->plan->recipe.directory, url);
    return strstr(url, "://") || (url[strcspn(url, ":/")] == ':' && file_size(local) < 0) ? url : local;
}

static const char *file_url_path(Arena *arena, const char *url) {
    if (!text_starts(url, "file://")) return url;
    const char *typed = url + strlen(text_starts(url, "file://localhost/") ? "file://localhost" : "file://");
    /* A name may hold a percent sign of its own, so a file that exists as it was typed is the one meant. */
    return file_size(typed) >= 0 ? typed : url_decoded(arena, typed);
}

static Value *record_of(const Provision *work, const char *sort, const char *name, const char *url, const char *path) {
    Arena *arena = work->arena;
    value_put_text(work->plan->resources, arena_format(arena, "%s.%s", sort, name), path);
    Value *records = value_overlay(arena, value_get(work->run->environment, sort), NULL),
          *record = value_overlay(arena, value_get(records, name), NULL);
    value_put_text(record, "url", url_redacted(arena, url));
    value_put(records, name, record);
    value_put(work->run->environment, sort, records);
    return record;
}

static bool fetch_data(const Provision *work, const Scope *scope, Error *error) {
    Arena *arena = work->arena;
    const Value *entries = value_get(work->plan->recipe.tree, "data");
    Data *all = NULL;
    size_t count = 0;
    for (size_t i = 0; i < value_count(entries); i++) {
        const Value *entry = value_at(entries, i);
        const char *name = value_key_at(entries, i)->text,
                   *kind = value_get(entry, "md5") && !value_get(entry, "sha256") ? "md5" : "sha256";
        if (!is_wanted(work, "data", name)) continue;
        const char *url = file_url_path(arena, address(work, scope, entry));
        *ARENA_APPEND(arena, all, count) =
            (Data){name,
                   strchr(url, ':') ? url : path_join(arena, work->plan->recipe.directory, url),
                   kind,
                   field(scope, entry, kind),
                   value_get_flag(entry, "extract", false),
                   expand_tree(scope, value_is_scalar(entry) ? value_map(arena) : entry)};
    }
    show_progress = work->progress;
    if (!data_fetch(arena, all, count,
                    &(Fetcher){work->lua.context, work->lua.resolve, show_downloads, work->is_offline}, error))
        return false;
    for (const Data *data = all; data && data < all + count; data++) {
        Value *record = record_of(work, "data", data->name, data->url, data->path);
        const char *earlier = value_get_text(record, data->kind);
        if (earlier && !text_equal(earlier, data->digest))
            return fail_input(error, "data \"%s\" has changed since the run began", data->name);
        value_put_text(record, data->kind, *data->digest ? data->digest : NULL);
    }
    return true;
}

static bool fetch_repositories(const Provision *work, const Scope *scope, Error *error) {
    const Value *entries = value_get(work->plan->recipe.tree, "repos");
    for (size_t i = 0; i < value_count(entries); i++) {
        const char *name = value_key_at(entries, i)->text, *ref = field(scope, value_at(entries, i), "ref");
        if (!is_wanted(work, "repos", name)) continue;
        const char *earlier = value_get_text(value_get(value_get(work->run->environment, "repos"), name), "commit");
        Repository repository = {name, address(work, scope, value_at(entries, i)), earlier ? earlier : ref};
        if (!repository_fetch(work->arena, &repository, work->is_offline, error)) return false;
        Value *record = record_of(work, "repos", name, repository.url, repository.path);
        value_put_text(record, "ref", ref);
        value_put_text(record, "commit", repository.commit);
    }
    return true;
}

/* A clone in the cache, so that the user's repository gains nothing, and a commit's build is kept for the next run. */
static bool check_out_variant(const Provision *work, Variant *variant, Error *error) {
    Arena *arena = work->arena;
    const char *directory = work->plan->recipe.directory;
    const char *earlier = value_get_text(value_get(work->run->environment, "revisions"), variant->name);
    const char *top = GIT(arena, directory, error, "rev-parse", "--show-toplevel"),
               *below = top ? GIT(arena, directory, error, "rev-parse", "--show-prefix") : NULL;
    if (!below)
        return fail_input(error, "\"%s\" cannot be checked out: %s is in no git repository", variant->ref, directory);
    Repository repository = {variant->name, top,
                             GIT(arena, top, error, "rev-parse", "--verify", "--end-of-options",
                                 arena_format(arena, "%s^{commit}", earlier ? earlier : variant->ref))};
    if (!repository.ref) return fail_input(error, "the repository %s has no revision \"%s\"", top, variant->ref);
    if (!repository_fetch(arena, &repository, false, error)) return false;
    for (const char *const *name = (const char *const[]){"PYTHONPATH", "LD_LIBRARY_PATH", NULL}; *name; name++) {
        const char *paths = getenv(*name);
        if (paths && strstr(paths, top))
            warnings_add(work->run->warnings,
                         arena_format(arena, "%s points into the working tree, so \"%s\" may have run its code", *name,
                                      variant->ref));
    }
    variant->root =
        *below ? path_join(arena, repository.path, arena_bytes(arena, below, strlen(below) - 1)) : repository.path;
    Value *revisions = value_overlay(arena, value_get(work->run->environment, "revisions"), NULL);
    value_put_text(revisions, variant->name, repository.commit);
    value_put(work->run->environment, "revisions", revisions);
    return file_is_directory(variant->root) || fail_input(error, "\"%s\" has no folder %s", variant->ref, below);
}

static const char *ending_of(const Value *text) {
    return text->text + (text->length > SHOWN_BYTES ? text->length - SHOWN_BYTES : 0);
}

static const char *build_directory(const Provision *work, const Variant *variant) {
    Scope scope = settings_scope(work->arena, &variant->settings, NULL, "", 0, NULL);
    const char *root = plan_root(work->plan, &variant->settings);
    return value_get(variant->overrides, "cwd") ? settings_directory(&variant->settings, &scope, root) : root;
}

static const char *build_text(const Provision *work, const Variant *variant) {
    Scope scope = settings_scope(work->arena, &variant->settings, NULL, "", 0, NULL);
    const char *text = json_text(work->arena, scope.env);
    for (size_t i = 0; i < variant->settings.build.count; i++)
        text =
            arena_format(work->arena, "%s\n%s", text, command_text(&scope, variant->settings.build.items[i].command));
    return text;
}

static void warn_of_shared_build(const Provision *work, const Variant *variant) {
    Value *used = value_map(work->arena);
    Scope scope = settings_scope(work->arena, &variant->settings, NULL, "", 0, NULL);
    for (size_t i = 0; i < variant->settings.build.count; i++)
        placeholders_check(&scope, variant->settings.build.items[i].command, false, used, &(Error){0});
    if (!variant->settings.build.count || value_get(used, "variant")) return;
    for (const Variant *other = work->plan->variants; other < variant; other++)
        if (text_equal(build_directory(work, other), build_directory(work, variant)) &&
            !text_equal(build_text(work, other), build_text(work, variant)))
            warnings_add(work->run->warnings,
                         arena_format(work->arena,
                                      "\"%s\" and \"%s\" are built in one folder, so both may have run the last build; "
                                      "put {{variant}} in the path of what is built",
                                      other->name, variant->name));
}

static bool build(const Provision *work, const Settings *settings, Error *error) {
    Arena *arena = work->arena;
    const char *name = variant_label(arena, value_get_text(work->plan->recipe.tree, "name"), settings->variant->name);
    Scope scope = settings_scope(arena, settings, NULL, "", 0, NULL);
    for (const Step *step = settings->build.items; step < settings->build.items + settings->build.count; step++) {
        Command command = {.arguments = command_arguments(&scope, step->command),
                           .environment = environment_words(arena, scope.env),
                           .directory = build_directory(work, settings->variant),
                           .timeout = step->timeout};
        work->progress(&(Progress){.subject = name, .activity = "build", .is_new = true, .total = 1});
        Captured done = helper_run(command, NULL, arena);
        if (outcome_is_success(&done.outcome)) continue;
        if (done.output->length || done.errors->length) message("%s%s", ending_of(done.output), ending_of(done.errors));
        fail_system(error, "%s failed: %s", variant_label(arena, "the build", settings->variant->name),
                    outcome_describe(&done.outcome, &command, arena));
        return error_place(error, step->command);
    }
    return true;
}

static void add_phase(const Provision *work, const char *phase, double *start) {
    run_add_phase(work->run, phase, clock_seconds() - *start);
    *start = clock_seconds();
}

bool provision(const Provision *work, Error *error) {
    Scope scope = settings_scope(work->arena, &work->plan->settings, NULL, "", 0, NULL);
    for (const char *const *sort = (const char *const[]){"data", "repos", NULL}; *sort; sort++) {
        const Value *entries = value_get(work->plan->recipe.tree, *sort);
        for (size_t i = 0; i < value_count(entries); i++)
            if (is_wanted(work, *sort, value_key_at(entries, i)->text) &&
                !placeholders_check(&scope, value_at(entries, i), true, value_map(work->arena), error))
                return false;
    }
    double start = clock_seconds();
    if (!fetch_data(work, &scope, error) || !fetch_repositories(work, &scope, error)) return false;
    if (work->plan->resources->length) add_phase(work, "download", &start);
    for (Variant *variant = work->plan->variants; variant < work->plan->variants + work->plan->variant_count; variant++)
        if ((variant->ref && !check_out_variant(work, variant, error)) || !build(work, &variant->settings, error))
            return false;
    for (size_t i = 1; i < work->plan->variant_count; i++) warn_of_shared_build(work, &work->plan->variants[i]);
    if (work->plan->settings.build.count) add_phase(work, "build", &start);
    return true;
}
