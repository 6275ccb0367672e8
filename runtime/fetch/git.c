#include "fetch/git.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "fetch/digest.h"
#include "fetch/http.h"
#include "fetch/working_tree.h"
#include "process/helper.h"

enum { CHECKOUT_NAME_DIGITS = 40 };

const char *git(Arena *arena, const char *directory, const char *const *environment, const char *const *words,
                Error *error) {
    /* In a git hook these point at the user's own repository, which must never be what is reset. */
    static const char *const start[] = {"env",
                                        "-u",
                                        "GIT_DIR",
                                        "-u",
                                        "GIT_WORK_TREE",
                                        "-u",
                                        "GIT_INDEX_FILE",
                                        "GIT_TERMINAL_PROMPT=0",
                                        "git",
                                        "-c",
                                        "http.lowSpeedLimit=1",
                                        "-c",
                                        "http.lowSpeedTime=60",
                                        "-c",
                                        "gc.auto=0"};
    Value *all = value_list(arena);
    for (size_t i = 0; i < COUNT_OF(start); i++) value_push_text(all, start[i]);
    while (*words) value_push_text(all, *words++);
    Command command = {.arguments = value_to_words(arena, all), .environment = environment, .directory = directory};
    Captured done = helper_run(command, NULL, arena);
    bool ok = outcome_is_success(&done.outcome);
    const Value *said = ok ? done.output : done.errors;
    char *text = arena_bytes(arena, said->text, said->length - (said->length && said->text[said->length - 1] == '\n'));
    if (!ok) fail_system(error, "%s", *text ? text : outcome_describe(&done.outcome, &command, arena));
    return ok ? text : NULL;
}

/* The address goes by the environment, where other users cannot read a token in it. Without --update-shallow,
 * git takes nothing from a shallow clone such as CI makes, and yet reports success. */
static bool fetch(Arena *arena, const char *mirror, const char *url, const char *first, const char *second,
                  Error *error) {
    const char *count = getenv("GIT_CONFIG_COUNT");
    long given = count ? strtol(count, NULL, 10) : 0;
    const char *environment[] = {arena_format(arena, "GIT_CONFIG_COUNT=%ld", given + 1),
                                 arena_format(arena, "GIT_CONFIG_KEY_%ld=remote.source.url", given),
                                 arena_format(arena, "GIT_CONFIG_VALUE_%ld=%s", given, url), NULL};
    return git(arena, mirror, environment,
               (const char *const[]){"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--update-shallow",
                                     "source", first, second, NULL},
               error);
}

static const char *commit_of(Arena *arena, const char *mirror, const char *name) {
    return GIT(arena, mirror, &(Error){0}, "rev-parse", "--verify", "--quiet", "--end-of-options",
               arena_format(arena, "%s^{commit}", name));
}

static const char *resolve(Arena *arena, const Repository *repository, const char *mirror, bool is_offline,
                           Error *error) {
    const char *ref = repository->ref ? repository->ref : "HEAD";
    const char *tag =
        arena_format(arena, "refs/tags/wanted/%s", digest_text(arena, "md5", ref)); /* where it was last seen */
    bool is_hash = !ref[strspn(ref, "0123456789abcdefABCDEF")];
    const char *known = commit_of(arena, mirror, tag);
    if (!known && is_hash && (is_offline || strlen(ref) >= 40)) known = commit_of(arena, mirror, ref);
    if (known && (is_offline || (is_hash && strlen(ref) >= 40))) return known;
    if (is_offline) {
        fail_system(error, "it is not in the cache; run once without --offline");
        return NULL;
    }
    message("tare: fetching %s at %s", url_redacted(arena, repository->url), ref);
    if (fetch(arena, mirror, repository->url, arena_format(arena, "+%s:%s", ref, tag), NULL, error))
        known = commit_of(arena, mirror, tag);
    else if (is_hash && fetch(arena, mirror, repository->url, "+refs/heads/*:refs/heads/all/*",
                              "+refs/tags/*:refs/tags/all/*", error))
        known = commit_of(arena, mirror, ref);
    else return NULL;
    if (!known) fail_system(error, "it has no commit %s", ref);
    return known;
}

static bool update_submodules(Arena *arena, const char *path, Error *error) {
    return file_size(path_join(arena, path, ".gitmodules")) < 0 ||
           GIT(arena, path, error, "submodule", "update", "--quiet", "--force", "--init", "--recursive");
}

/* A git that was killed leaves its locks behind. The caller knows that no other is at work in this folder. */
static void remove_stale_locks(Arena *arena, const char *folder) {
    const Value *names = directory_list(arena, folder);
    for (size_t i = 0; i < value_count(names); i++) {
        const char *name = value_at(names, i)->text, *path = path_join(arena, folder, name);
        if (text_ends(name, ".lock")) unlink(path);
        else if (!text_equal(name, "objects") && file_is_directory(path)) remove_stale_locks(arena, path);
    }
}

static bool refuse_shared(Error *error, const char *why) {
    fail_system(error, "another run is using its checkout, %s", why);
    return error_hint(error, "wait for that run to end, or name another folder in TARE_CACHE");
}

/* What was built stays, but what was edited does not. */
static bool restore_checkout(Arena *arena, const Repository *repository, bool is_shared, Error *error) {
    const char *path = repository->path;
    if (!is_shared) remove_stale_locks(arena, path_join(arena, path, ".git"));
    const char *changes =
        GIT(arena, path, error, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=untracked");
    if (changes && !*changes && text_equal(commit_of(arena, path, "HEAD"), repository->commit)) {
        if (is_shared)
            message(
                "tare: warning: another run is using the checkout of repository \"%s\"; a build in it by either run "
                "changes what the other measures",
                repository->name);
        return true;
    }
    if (is_shared) return refuse_shared(error, "and has altered it");
    return GIT(arena, path, error, "checkout", "--quiet", "--force", "--detach", repository->commit) &&
           update_submodules(arena, path, error);
}

static bool fill_checkout(Arena *arena, const Repository *repository, const char *path, Error *error) {
    if (!repository->working_tree)
        return GIT(arena, path, error, "checkout", "--quiet", "--detach", repository->commit) &&
               update_submodules(arena, path, error);
    return GIT(arena, path, error, "update-ref", "--no-deref", "HEAD", repository->commit) &&
           GIT(arena, path, error, "read-tree", "HEAD") && working_tree_copy(repository->working_tree, path, error);
}

static bool check_out(Arena *arena, Repository *repository, const char *mirror, const CacheEntry *entry, Error *error) {
    const char *path = repository->path, *fresh = path_join(arena, entry->directory, "fresh");
    CacheEntry *checkout = cache_lock(arena, path, repository->name, error); /* runs at other commits do not count */
    if (!checkout) return false;
    cache_unlock(checkout);
    bool is_shared = cache_is_shared(checkout);
    bool is_made_anew = repository->is_made_anew || repository->working_tree;
    repository->was_kept = !is_made_anew && file_is_directory(path_join(arena, path, ".git"));
    if (repository->was_kept) return restore_checkout(arena, repository, is_shared, error);
    if (is_shared && is_made_anew) return refuse_shared(error, "so it cannot be made anew");

    directory_remove(fresh);
    directory_remove(path);
    const char *origin = text_starts(repository->url, "http") ? url_redacted(arena, repository->url) : repository->url;
    bool ok = GIT(arena, entry->directory, error, "clone", "--quiet", "--no-checkout", mirror, fresh) &&
              GIT(arena, fresh, error, "remote", "set-url", "origin", origin) &&
              fill_checkout(arena, repository, fresh, error);
    return ok && (rename(fresh, path) == 0 || fail_system(error, "cannot move %s into place: %m", fresh));
}

/* The copy of a working tree is made anew each time, so one folder serves for all its commits. */
static const char *checkout_name(Arena *arena, const Repository *repository) {
    if (!repository->build_key) return repository->commit;
    const char *source = repository->working_tree ? repository->working_tree : repository->commit;
    const char *digest = digest_text(arena, "sha256", arena_format(arena, "%s\n%s", source, repository->build_key));
    return arena_bytes(arena, digest, CHECKOUT_NAME_DIGITS);
}

const char *repository_folder(Arena *arena, const char *url) {
    return cache_path(arena, "repos", url_redacted(arena, url));
}

bool repository_fetch(Arena *arena, Repository *repository, bool is_offline, Error *error) {
    const char *shown = url_redacted(arena, repository->url);
    CacheEntry *entry = cache_lock(arena, repository_folder(arena, repository->url), shown, error);
    if (!entry) return false;
    const char *mirror = path_join(arena, entry->directory, "mirror.git");
    remove_stale_locks(arena, mirror);
    bool ok = GIT(arena, entry->directory, error, "init", "--quiet", "--bare", mirror) &&
              (repository->commit = resolve(arena, repository, mirror, is_offline, error));
    if (ok) repository->path = path_join(arena, entry->directory, checkout_name(arena, repository));
    ok = ok && check_out(arena, repository, mirror, entry, error);
    cache_unlock(entry);
    if (ok) return true;
    char *secret = strstr(error->message, repository->url); /* git repeats an address in some of its complaints */
    if (secret && strcmp(shown, repository->url) != 0)
        fail_system(error, "%.*s%s%s", (int)(secret - error->message), error->message, shown,
                    secret + strlen(repository->url));
    error_prefix(error, "repository \"%s\", %s: ", repository->name, shown);
    if (*error->hint) return false;
    if (*shown == '/' || text_starts(shown, "file://")) return error_hint(error, "check the path and the ref");
    return error_hint(
        error,
        "check the address and the ref; git cannot ask for a password here, so it needs a credential helper or a key");
}

Value *git_lines(Arena *arena, const char *printed) {
    Value *lines = printed ? value_list(arena) : NULL;
    while (printed && *printed) {
        size_t length = strcspn(printed, "\n");
        value_push(lines, value_bytes(arena, printed, length));
        printed += length + (printed[length] == '\n');
    }
    return lines;
}
