#include "analysis/commit_order.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/message.h"
#include "base/names.h"
#include "base/text.h"
#include "fetch/git.h"

enum { FEWEST_DIGITS = 7, MOST_DIGITS = 64 };

/* A run among those of its name. */
typedef struct {
    Run run;
    size_t place; /* among all runs, by time */
    size_t rank;  /* of its commit, from 1 for the oldest; 0 if git does not know it */
} RankedRun;

/* An imported run's commit may be any text, and only a hash may reach git. */
static const char *hash_of(const Run *run) {
    const char *commit = run_commit(run);
    size_t length = commit ? strlen(commit) : 0;
    bool is_hash = length >= FEWEST_DIGITS && length <= MOST_DIGITS && strspn(commit, "0123456789abcdef") == length;
    return is_hash ? commit : NULL;
}

/* A run from another machine names a folder that is not here, and the current one may hold the same repository. */
static const char *folder_of(Arena *arena, const Run *run) {
    const char *folder = run->source ? path_directory(arena, run->source) : ".";
    return file_is_directory(folder) ? folder : ".";
}

/* Gives how many different commits the runs have. */
static size_t rank_commits(Arena *arena, const char *folder, RankedRun *runs, size_t count) {
    Names hashes = names_new(arena);
    bool has_length[MOST_DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        const char *hash = hash_of(&runs[i].run);
        if (hash) has_length[strlen(names_at(hashes, names_add(hashes, hash)))] = true;
    }
    if (names_count(hashes) < 2) return names_count(hashes);
    Value *words = value_from_words(arena, (const char *[]){"rev-list", "--date-order", "--ignore-missing", NULL});
    for (size_t i = 0; i < names_count(hashes); i++) value_push_text(words, names_at(hashes, i));
    value_push_text(words, "--");
    const Value *commits = git_lines(arena, git(arena, folder, NULL, value_to_words(arena, words), &(Error){0}));

    size_t *ranks = arena_allocate(arena, names_count(hashes) * sizeof *ranks);
    for (size_t i = 0; i < value_count(commits); i++) {
        const Value *commit = value_at(commits, i);
        for (size_t length = FEWEST_DIGITS; length <= commit->length && length <= MOST_DIGITS; length++) {
            size_t found =
                has_length[length] ? names_find(hashes, arena_bytes(arena, commit->text, length)) : NOT_FOUND;
            if (found != NOT_FOUND) ranks[found] = commits->length - i;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (hash_of(&runs[i].run)) runs[i].rank = ranks[names_find(hashes, hash_of(&runs[i].run))];
    return names_count(hashes);
}

/* Branches that are run side by side are in no order, and do not count. */
static bool has_late_ancestor(Arena *arena, const char *folder, const RankedRun *runs, size_t count) {
    const RankedRun *previous = NULL;
    for (const RankedRun *later = runs; later < runs + count; later++) {
        if (!later->rank) continue;
        if (previous && later->rank < previous->rank &&
            GIT(arena, folder, &(Error){0}, "merge-base", "--is-ancestor", hash_of(&later->run),
                hash_of(&previous->run)))
            return true;
        previous = later;
    }
    return false;
}

static int by_rank(const void *left, const void *right) {
    const RankedRun *first = left, *second = right;
    if (first->rank != second->rank) return first->rank < second->rank ? -1 : 1;
    return first->place < second->place ? -1 : 1;
}

/* A run whose commit is unknown stays behind the one before it. Gives how many there are. */
static size_t rank_the_unknown(RankedRun *runs, size_t count) {
    size_t unknown_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (runs[i].rank) continue;
        unknown_count++;
        if (i > 0) runs[i].rank = runs[i - 1].rank;
    }
    return unknown_count;
}

static bool has_run_of_past(const RankedRun *runs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (value_get_flag(value_get(runs[i].run.environment, "git"), "is_past", false)) return true;
    return false;
}

static void order_namesakes(Arena *arena, Run *all, RankedRun *runs, size_t count, RunOrder order) {
    const char *name = runs->run.name, *folder = folder_of(arena, &runs[count - 1].run);
    size_t commit_count = rank_commits(arena, folder, runs, count);
    if (order == ORDER_AS_FITS && !has_run_of_past(runs, count) && !has_late_ancestor(arena, folder, runs, count))
        return;
    if (commit_count == 1) return;
    size_t unknown_count = rank_the_unknown(runs, count);
    if (unknown_count)
        message(
            "tare: warning: git knows no commit of %zu run(s) of %s, so those keep the order of time; run this in a "
            "full clone of their repository",
            unknown_count, name);
    else if (order == ORDER_AS_FITS)
        message("tare: the runs of %s are in the order of their commits, since an older one was run late", name);

    size_t *places = arena_allocate(arena, count * sizeof *places);
    for (size_t i = 0; i < count; i++) places[i] = runs[i].place;
    qsort(runs, count, sizeof *runs, by_rank);
    for (size_t i = 0; i < count; i++) all[places[i]] = runs[i].run;
}

void order_runs(Run *runs, size_t count, RunOrder order) {
    if (order == ORDER_BY_TIME) return;
    Arena *arena = arena_new();
    Names names = names_new(arena);
    struct {
        RankedRun *runs;
        size_t count;
    } *groups = arena_allocate(arena, count * sizeof *groups);
    for (size_t i = 0; i < count; i++) {
        size_t group = names_add(names, runs[i].name);
        *ARENA_APPEND(arena, groups[group].runs, groups[group].count) = (RankedRun){.run = runs[i], .place = i};
    }
    for (size_t i = 0; i < names_count(names); i++)
        order_namesakes(arena, runs, groups[i].runs, groups[i].count, order);
    arena_free(arena);
}

const Value *commits_between(Arena *arena, const Run *from, const Run *to, size_t limit) {
    if (!hash_of(from) || !hash_of(to)) return NULL;
    const Value *lines = git_lines(arena, GIT(arena, folder_of(arena, to), &(Error){0}, "log", "--no-show-signature",
                                              "--format=%H %s", arena_format(arena, "--max-count=%zu", limit),
                                              arena_format(arena, "%s..%s", hash_of(from), hash_of(to)), "--"));
    Value *commits = lines ? value_list(arena) : NULL;
    for (size_t i = 0; i < value_count(lines); i++) {
        const char *line = value_at(lines, i)->text, *subject = line + strcspn(line, " ");
        Value *commit = value_map(arena);
        value_put(commit, "commit", value_bytes(arena, line, (size_t)(subject - line)));
        value_put_text(commit, "subject", subject + (*subject == ' '));
        value_push(commits, commit);
    }
    return commits;
}
