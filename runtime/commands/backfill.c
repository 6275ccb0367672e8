#include "commands/backfill.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "commands/commands.h"
#include "commands/planning.h"
#include "fetch/git.h"
#include "host/facts.h"

static bool check_flags(Invocation *invocation, double *every) {
    static const char *const unfit[] = {"against", "at", "baseline", "detach"};
    Error *error = &invocation->error;
    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        if (flag_is_given(invocation, unfit[i])) return fail_input(error, "--commits cannot go with --%s", unfit[i]);
    const char *range = flag_text(invocation, "commits");
    if (!strstr(range, "..") || strstr(range, "..."))
        return fail_input(error, "--commits must be a range such as v1.2..HEAD, but is \"%s\"", range);
    if (!flag_count(invocation, "every", 1e9, every)) return false;
    return *every >= 1 || fail_input(error, "--every must be 1 or more");
}

/* Along the first parents, the newest first. NULL on failure. */
static const Value *list_commits(Invocation *invocation, const Recipe *recipe) {
    const char *range = flag_text(invocation, "commits");
    Error *error = &invocation->error;
    const Value *commits = git_lines(invocation->arena, GIT(invocation->arena, recipe->directory, error, "rev-list",
                                                            "--first-parent", "--end-of-options", range, "--"));
    if (commits && !commits->length) fail_input(error, "it holds no commit; the older end comes first");
    if (value_count(commits)) return commits;
    error->exit_code = EXIT_INPUT;
    error_prefix(error, "--commits %s: ", range);
    return NULL;
}

static bool note_duet(void *has_duet, CaseTree *tree, Error *error) {
    (void)error;
    if (tree->cases->pairing.is_duet) *(bool *)has_duet = true;
    return true;
}

/* A duet of two revisions has no wall time, so it would leave a hole in that line of the history. */
static bool add_if_same_cases(Store *store, const Run *run, const Request *request, Names measured, Error *error) {
    Arena *arena = arena_new();
    const char *plan;
    bool has_duet = false;
    bool ok = store_read_plan(store, run, arena, &plan, error);
    if (ok && value_count(value_get(run->environment, "revisions")))
        ok = store_each_ruled_case_tree(store, run, note_duet, &has_duet, error);
    if (ok && !has_duet && plan_has_same_cases(arena, plan, request)) names_add(measured, run_commit(run));
    arena_free(arena);
    return ok;
}

/* The commits with a whole run of these cases of this recipe on this host, under the labels that were given. */
static bool list_measured(Invocation *invocation, const Recipe *recipe, const Request *request, Names measured) {
    Arena *arena = invocation->arena;
    Value *machine = value_map(arena);
    facts_add_machine(machine);
    RunSelection selection = {.labels = flag_text_pairs(invocation, "label"), .since = INT64_MIN};
    Run *runs = NULL;
    size_t count = 0;
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    bool ok = store && store_read_runs(store, selection, arena, &runs, &count, &invocation->error);
    for (size_t i = 0; ok && i < count; i++) {
        const Run *run = &runs[i];
        bool is_alike = text_equal(run->name, value_get_text(recipe->tree, "name")) &&
                        text_equal(value_get_text(run->environment, "host"), value_get_text(machine, "host"));
        bool is_whole = run_is_finished(run) && run->status != STATUS_ERROR;
        bool is_of_commit = run_commit(run) && !run_is_dirty(run) && !value_get(run->labels, "bisect");
        if (is_alike && is_whole && is_of_commit)
            ok = add_if_same_cases(store, run, request, measured, &invocation->error);
    }
    store_close(store);
    return ok;
}

static int run_commit_of_range(const Invocation *invocation, const Value *words, const char *commit) {
    Arena *arena = arena_new();
    Invocation own = invocation_new(arena);
    own.recipe = invocation->recipe;
    own.words = value_to_texts(arena, words);
    own.flags = value_without(arena, value_without(arena, invocation->flags, "commits"), "every");
    value_put(own.flags, "at", value_from_words(arena, (const char *[]){commit, NULL}));
    value_put(own.flags, "workspace", value_from_words(arena, (const char *[]){invocation->workspace, NULL}));
    int exit_code = invocation->lua.run_another(invocation->lua.context, &RUN_COMMAND, &own);
    arena_free(arena);
    return exit_code;
}

/* An old commit may well fail to build, so the others go on. */
static int run_each(Invocation *invocation, const Value *words, const Value *commits) {
    int first_failure = 0;
    Value *failed = value_list(invocation->arena);
    for (size_t i = 0; i < commits->length && !interrupt_signal(); i++) {
        const char *commit = value_at(commits, i)->text;
        message("tare: commit %.8s, %zu of %zu", commit, i + 1, commits->length);
        int exit_code = run_commit_of_range(invocation, words, commit);
        if (exit_code) value_push_text(failed, arena_bytes(invocation->arena, commit, 8));
        if (!first_failure) first_failure = exit_code;
        if (exit_code && flag_is_given(invocation, "fail-fast")) break;
    }
    if (interrupt_signal()) return EXIT_SIGNAL_BASE + interrupt_signal();
    if (failed->length) message("tare: these commits did not pass: %s", value_to_text(invocation->arena, failed));
    return first_failure;
}

int run_commits(Invocation *invocation, const Recipe *recipe, const Value *words) {
    double every = 1;
    Names measured = names_new(invocation->arena);
    const Value *commits = check_flags(invocation, &every) ? list_commits(invocation, recipe) : NULL;
    Request request;
    if (!commits || !read_request(invocation, recipe, invocation->words, &request) ||
        !list_measured(invocation, recipe, &request, measured))
        return invocation_fail(invocation);

    Value *wanted = value_list(invocation->arena);
    size_t known_count = 0;
    for (size_t back = commits->length; back-- > 0;) {
        if (back % (size_t)every) continue;
        if (names_find(measured, value_at(commits, back)->text) == NOT_FOUND)
            value_push(wanted, value_at(commits, back));
        else known_count++;
    }
    message("tare: %zu commit(s) to run, and %zu that have a run already", wanted->length, known_count);
    return run_each(invocation, words, wanted);
}
