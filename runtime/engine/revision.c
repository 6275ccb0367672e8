#include "engine/revision.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "engine/build.h"
#include "fetch/git.h"

static const char *commit_named(Arena *arena, const char *top, const char *revision, Error *error) {
    const char *commit = GIT(arena, top, error, "rev-parse", "--verify", "--end-of-options",
                             arena_format(arena, "%s^{commit}", revision));
    if (!commit) fail_input(error, "the repository %s has no revision \"%s\"", top, revision);
    return commit;
}

/* Where the working tree stands in git's history. */
static const char *revision_of_tree(const char *ref) {
    return ref && !text_equal(ref, COPY_OF_WORKING_TREE) ? ref : "HEAD";
}

/* `A...` is where A and the treatment parted. */
static const char *merge_base(const Provision *work, const char *top, const char *ref, Error *error) {
    Arena *arena = work->arena;
    const char *dots = strstr(ref, "..."), *after = dots + strlen("...");
    const char *first = dots > ref ? arena_bytes(arena, ref, (size_t)(dots - ref)) : "HEAD";
    if (*after) {
        fail_input(error, "\"%s\" would not measure %s; write --against %s... --at %s", ref, after, first, after);
        return NULL;
    }
    const char *second = revision_of_tree(work->plan->request.at);
    const char *left = commit_named(arena, top, first, error);
    const char *right = left ? commit_named(arena, top, second, error) : NULL;
    if (!right) return NULL;
    const char *base = GIT(arena, top, error, "merge-base", left, right);
    if (base) return base;
    fail_input(error, "%s and %s have no commit in common", first, second);
    error_hint(error, "a shallow clone may lack it; `git fetch --unshallow` gets the whole history");
    return NULL;
}

static const char *resolve(const Provision *work, const Variant *variant, const char *top, Error *error) {
    const char *earlier = run_revision(work->run, variant_side(variant));
    if (earlier) return commit_named(work->arena, top, earlier, error);
    if (strstr(variant->ref, "...")) return merge_base(work, top, variant->ref, error);
    return commit_named(work->arena, top, revision_of_tree(variant->ref), error);
}

static void warn_unless_ancestor(const Provision *work, const char *top, const char *control) {
    const char *against = work->plan->request.against;
    Error unused;
    const char *treatment = commit_named(work->arena, top, revision_of_tree(work->plan->request.at), &unused);
    if (!treatment || GIT(work->arena, top, &unused, "merge-base", "--is-ancestor", control, treatment)) return;
    warnings_add(work->run->warnings,
                 arena_format(work->arena,
                              "%s has commits that the treatment lacks, and what they changed counts here too; "
                              "`--against %s...` compares with the commit at which the two parted",
                              against, against));
}

bool revision_check_out(const Provision *work, Variant *variant, Error *error) {
    Arena *arena = work->arena;
    const char *directory = work->plan->recipe.directory;
    const char *top = GIT(arena, directory, error, "rev-parse", "--show-toplevel");
    const char *below = top ? GIT(arena, directory, error, "rev-parse", "--show-prefix") : NULL;
    if (!below)
        return fail_input(error, "\"%s\" cannot be checked out: %s is in no git repository", variant->ref, directory);
    Repository repository = {.name = variant_side(variant),
                             .url = top,
                             .ref = resolve(work, variant, top, error),
                             .build_key = build_key(work, variant),
                             .is_made_anew = work->rebuilds,
                             .working_tree = text_equal(variant->ref, COPY_OF_WORKING_TREE) ? top : NULL};
    if (!repository.ref || !repository_fetch(arena, &repository, false, error)) return false;

    bool is_control = work->plan->request.against && variant == work->plan->variants;
    if (is_control && !strstr(variant->ref, "...")) warn_unless_ancestor(work, top, repository.commit);
    run_note(work->run, "revisions", variant_side(variant), repository.commit);
    if (variant->settings.build.count)
        run_note(work->run, "builds", variant_side(variant), repository.was_kept ? "kept" : "fresh");
    variant->top = repository.path;
    variant->root =
        *below ? path_join(arena, variant->top, arena_bytes(arena, below, strlen(below) - 1)) : variant->top;
    return file_is_directory(variant->root) || fail_input(error, "\"%s\" has no folder %s", variant->ref, below);
}
