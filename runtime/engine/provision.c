#include "engine/provision.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/build.h"
#include "engine/revision.h"
#include "engine/side.h"
#include "fetch/data.h"
#include "fetch/git.h"
#include "fetch/http.h"
#include "plan/placeholder.h"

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

static bool provide_variants(const Provision *work, Error *error) {
    Variant *first = work->plan->variants, *end = first + work->plan->variant_count;
    for (Variant *variant = first; variant < end; variant++)
        if (variant->ref && !revision_check_out(work, variant, error)) return false;
    if (!sides_keep_apart(work, error)) return false;
    for (const Variant *variant = first; variant < end; variant++) {
        side_prepare_build(work, variant);
        if (!build_variant(work, variant, error)) return false;
        side_link_environments(work, variant);
    }
    build_warn_of_doubts(work);
    sides_warn_of_search_paths(work);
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
    if (!provide_variants(work, error)) return false;
    if (work->plan->settings.build.count) add_phase(work, "build", &start);
    return true;
}
