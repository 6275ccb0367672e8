#include "analysis/cases.h"

#include "analysis/causes.h"
#include "analysis/checks.h"
#include "analysis/noise.h"
#include "analysis/summaries.h"
#include "base/text.h"

/* A case's trials, counted by how they ended. Only `retried` counts attempts that were repeated. */
typedef struct {
    int finished, bad, skipped, retried;
    const Trial *worst; /* the first error or, without any, the first failure */
} TrialCounts;

static void set_status(Case *member, Status status, const char *message) {
    member->status = status;
    member->message = message;
}

static TrialCounts count_trials(const Case *member) {
    TrialCounts counts = {0};
    for (size_t i = 0; i < member->trial_count; i++) {
        const Trial *trial = &member->trials[i];
        if (!case_trial_counts(member, i)) {
            if (status_is_failure(trial->status)) counts.retried++;
            continue;
        }
        if (trial->status != STATUS_INTERRUPTED) counts.finished++;
        if (trial->status == STATUS_SKIPPED) counts.skipped++;
        if (!status_is_bad(trial->status)) continue;
        counts.bad++;
        bool is_first_error = trial->status == STATUS_ERROR && (!counts.worst || counts.worst->status != STATUS_ERROR);
        if (!counts.worst || is_first_error) counts.worst = trial;
    }
    return counts;
}

static void add_trial_warnings(Arena *arena, Case *member, TrialCounts counts) {
    for (size_t i = 0; i < member->trial_count; i++)
        if (case_trial_counts(member, i)) warnings_add_all(member->warnings, member->trials[i].warnings);
    if (counts.retried)
        warnings_add(member->warnings, arena_format(arena, "%d failed attempt(s) were tried again", counts.retried));
}

static void take_worst_trial(Arena *arena, Case *member, TrialCounts counts) {
    const Trial *worst = counts.worst;
    const char *cause = worst->message ? worst->message : status_name(worst->status);
    if (counts.finished != 1)
        cause = arena_format(arena, "%s (trial %d; %d of %d did not pass)", cause, worst->number, counts.bad,
                             counts.finished);
    set_status(member, worst->status, cause);
    member->log = worst->log;
}

static Status unfinished_status(const Run *run, const Case *member) {
    if (run->status == STATUS_RUNNING) return STATUS_RUNNING;
    return member->trial_count ? STATUS_INTERRUPTED : STATUS_SKIPPED;
}

/* An error outweighs a failure, and a failure outweighs trials that are still to come. */
static void set_status_by_trials(Arena *arena, const Run *run, Case *member, TrialCounts counts) {
    if (counts.worst) {
        take_worst_trial(arena, member, counts);
    } else if (counts.finished && counts.skipped == counts.finished) {
        set_status(member, STATUS_SKIPPED, member->trials->message);
    } else if (counts.finished < member->planned) {
        set_status(member, unfinished_status(run, member),
                   arena_format(arena, "%d of %d trials have run", counts.finished, member->planned));
    } else {
        set_status(member, STATUS_OK, NULL);
    }
}

/* A child's trial counts only if it came from the last attempt of its parent's. */
static void match_trials_to_parent(Arena *arena, const Case *parent, Case *child) {
    int parent_passed = 0, from_passed = 0, from_failed = 0;
    size_t next = 0;
    for (size_t i = 0; i < parent->trial_count; i++) {
        const Trial *attempt = &parent->trials[i];
        bool counts = case_trial_counts(parent, i);
        if (counts && attempt->status == STATUS_OK) parent_passed++;
        bool has_reported = next < child->trial_count && child->trials[next].number == attempt->number &&
                            child->trials[next].attempt == attempt->attempt;
        if (!has_reported) continue;
        child->trials[next++].is_outdated = !counts;
        if (counts && attempt->status == STATUS_OK) from_passed++;
        else if (counts) from_failed++;
    }
    if (from_failed)
        warnings_add(child->warnings, "some of its values come from a trial that did not pass, and may be cut short");
    if (!from_passed && !from_failed && child->status == STATUS_NONE)
        set_status(child, STATUS_SKIPPED, "only an attempt that was repeated reported it");
    else if (from_passed < parent_passed)
        warnings_add(child->warnings, arena_format(arena, "only %d of its parent's %d passing trials reported it",
                                                   from_passed, parent_passed));
}

/* Gives NULL if the case failed in the way that `expect: fail` means. A command that never ran has not. */
static const char *why_failure_is_unexpected(const Case *member) {
    bool has_failure = false, has_pass = false;
    for (size_t i = 0; i < member->trial_count; i++) {
        const Trial *trial = &member->trials[i];
        bool has_run = member->parent || trial_sample(trial, WALL_TIME) || trial_sample(trial, DUET_TIME);
        if (status_is_failure(trial->status) && !has_run) return member->message;
        if (status_is_failure(trial->status)) has_failure = true;
        if (trial->status == STATUS_OK) has_pass = true;
    }
    if (has_failure && has_pass) return "some trials passed, but the recipe says `expect: fail`";
    return NULL;
}

/* The failure of any case of the tree meets the expectation. If all of them pass, the parent fails. */
static void apply_expected_failure(CaseTree *tree) {
    bool has_failed = false;
    for (Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        if (!status_is_failure(member->status)) continue;
        has_failed = true;
        const char *objection = why_failure_is_unexpected(member);
        const char *cause = member->message ? member->message : "";
        if (objection) set_status(member, STATUS_FAILED, objection);
        else set_status(member, STATUS_OK, arena_format(tree->arena, "failed as expected: %s", cause));
    }
    if (!has_failed && tree->cases->status == STATUS_OK)
        set_status(tree->cases, STATUS_FAILED, "passed, but the recipe says `expect: fail`");
}

/* The figures from before a series turned NaN would get a verdict that means nothing. */
static const char *why_not_comparable(Arena *arena, const Case *member) {
    const char *const *named = member->rules->compare.metrics;
    for (size_t i = 0; i < member->metrics.count; i++) {
        const MetricSummary *metric = &member->metrics.items[i];
        bool is_compared = named ? text_index(metric->name, named) >= 0 : metric->better != BETTER_UNKNOWN;
        if (is_compared && metric->not_finite)
            return arena_format(arena, "the series of %s is not finite throughout, so it cannot be compared",
                                metric->name);
    }
    return NULL;
}

/* A status that was stored, as after a failed set-up or by an import, stands whatever the trials say. */
static void analyse_case(const Run *run, CaseTree *tree, Case *member) {
    bool has_stored_status = member->status != STATUS_NONE;
    TrialCounts counts = count_trials(member);
    add_trial_warnings(tree->arena, member, counts);
    if (!has_stored_status) set_status_by_trials(tree->arena, run, member, counts);
    const char *failed_checks = checks_apply(tree, member);
    if (!failed_checks && member->pairing.side) failed_checks = why_not_comparable(tree->arena, member);
    member->has_failed_check = failed_checks != NULL;
    if (failed_checks && !has_stored_status && !status_is_bad(member->status))
        set_status(member, STATUS_FAILED, failed_checks);
    warn_of_noise(tree->arena, run, member);
    warn_of_profile(member);
}

/* A revision cannot be blamed for failing at a benchmark that came after it. */
static void excuse_new_benchmark(Case *control) {
    if (control->pairing.is_new && status_is_bad(control->status) && !control->metrics.trial_count)
        set_status(control, STATUS_SKIPPED, "the benchmark is new, and this revision cannot run it");
}

void case_tree_analyse(const Run *run, CaseTree *tree) {
    for (size_t i = 1; i < tree->count; i++) match_trials_to_parent(tree->arena, tree->cases, &tree->cases[i]);
    /* A check looks at the metrics of the whole tree, so all the summaries come first. */
    for (size_t i = 0; i < tree->count; i++) case_summarise(tree->arena, &tree->cases[i]);
    for (size_t i = 0; i < tree->count; i++) analyse_case(run, tree, &tree->cases[i]);
    if (tree->cases->rules->expects_failure) apply_expected_failure(tree);
    excuse_new_benchmark(tree->cases);
}

Status case_tree_run_status(const CaseTree *tree) {
    Status status = STATUS_OK;
    if (!tree->cases->rules->gates) return status;
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        if (member->status == STATUS_ERROR) return STATUS_ERROR;
        if (status_is_failure(member->status) && !case_may_fail(member)) status = STATUS_FAILED;
    }
    return status;
}

static bool has_passed_so_far(const Case *member) {
    return member->status == STATUS_OK || member->status == STATUS_INTERRUPTED || member->status == STATUS_RUNNING;
}

bool case_is_usable(const CaseTree *tree, const Case *member) {
    return has_passed_so_far(member) && has_passed_so_far(tree->cases);
}

/* A failed check speaks against all the trials, and a failed trial only against itself. */
static bool has_sound_trials(const Case *member) {
    if (has_passed_so_far(member)) return true;
    return status_is_bad(member->status) && !member->has_failed_check && count_trials(member).bad > 0;
}

bool case_can_be_paired(const CaseTree *tree, const Case *member) {
    return has_sound_trials(member) && has_sound_trials(tree->cases);
}
