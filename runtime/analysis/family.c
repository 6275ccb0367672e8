#include <string.h>

#include "analysis/compare.h"
#include "analysis/internal.h"
#include "base/text.h"

static const Value *column_to_value(Arena *arena, const Column *column) {
    Value *head = value_map(arena);
    value_put_text(head, "unit", column->unit);
    value_put_text(head, "better", column->better);
    value_put(head, "values", value_series(arena, column->values, column->count));
    Value *metric = summary_add_to(head, &column->summary);
    if (!column->count && column->given_summary) metric = value_overlay(arena, metric, column->given_summary);
    if (column->texts->length) value_put(metric, "texts", column->texts);
    if (column->texts->length && !column->count) value_put_number(metric, "n", (double)column->texts->length);
    return metric;
}

static bool is_failure(Status status) { return status == STATUS_FAILED || status == STATUS_TIMEOUT; }

static void decide(Case *subject, Status status, const char *message) {
    subject->status = status;
    subject->message = message;
}

/* An error outweighs a failure, and a failure outweighs trials that are still to come. */
static void decide_by_trials(Arena *arena, const Run *run, Case *subject) {
    const Trial *worst = NULL;
    int finished = 0, bad = 0, retried = 0, skipped = 0;
    for (size_t i = 0; i < subject->trial_count; i++) {
        const Trial *trial = &subject->trials[i];
        if (!case_trial_counts(subject, i)) {
            retried += is_failure(trial->status);
            continue;
        }
        for (size_t j = 0; j < value_count(trial->warnings); j++)
            warnings_add(subject->warnings, value_at(trial->warnings, j)->text);
        finished += trial->status != STATUS_INTERRUPTED;
        skipped += trial->status == STATUS_SKIPPED;
        if (!is_failure(trial->status) && trial->status != STATUS_ERROR) continue;
        bad++;
        if (!worst || (trial->status == STATUS_ERROR && worst->status != STATUS_ERROR)) worst = trial;
    }
    if (retried) warnings_add(subject->warnings, arena_format(arena, "%d failed attempt(s) were tried again", retried));
    if (subject->status) return;
    if (worst) {
        const char *cause = worst->message ? worst->message : status_name(worst->status);
        decide(subject, worst->status,
               finished == 1
                   ? cause
                   : arena_format(arena, "%s (trial %d; %d of %d did not pass)", cause, worst->number, bad, finished));
        subject->log = worst->log;
    } else if (finished >= subject->planned) {
        if (finished && skipped == finished) decide(subject, STATUS_SKIPPED, subject->trials->message);
        else decide(subject, STATUS_OK, NULL);
    } else {
        Status status = run->status == STATUS_RUNNING ? STATUS_RUNNING
                        : subject->trial_count        ? STATUS_INTERRUPTED
                                                      : STATUS_SKIPPED;
        decide(subject, status, arena_format(arena, "%d of %d trials have run", finished, subject->planned));
    }
}

/* A child's trial counts only if it came from the last attempt of its parent's. */
static void follow_parent(Arena *arena, const Case *parent, Case *child) {
    int passed = 0, reported = 0, from_failed = 0;
    for (size_t i = 0, next = 0; i < parent->trial_count; i++) {
        const Trial *own = &parent->trials[i];
        bool counts = case_trial_counts(parent, i);
        passed += counts && own->status == STATUS_OK;
        if (next == child->trial_count || child->trials[next].number != own->number ||
            child->trials[next].attempt != own->attempt)
            continue;
        child->trials[next++].is_outdated = !counts;
        reported += counts && own->status == STATUS_OK;
        from_failed += counts && own->status != STATUS_OK;
    }
    if (from_failed)
        warnings_add(child->warnings, "some of its values come from a trial that did not pass, and may be cut short");
    if (!reported && !from_failed && !child->status)
        decide(child, STATUS_SKIPPED, "only an attempt that was repeated reported it");
    else if (reported < passed)
        warnings_add(child->warnings,
                     arena_format(arena, "only %d of its parent's %d passing trials reported it", reported, passed));
}

/* A trial that passed, or whose command never ran, is not the failure that is expected. */
static const char *unexpected(const Case *subject) {
    bool has_failure = false, has_pass = false;
    for (size_t i = 0; i < subject->trial_count; i++) {
        const Trial *trial = &subject->trials[i];
        if (is_failure(trial->status) && !subject->parent && !trial_sample(trial, "wall_time")) return subject->message;
        has_failure |= is_failure(trial->status);
        has_pass |= trial->status == STATUS_OK;
    }
    return has_failure && has_pass ? "some trials passed, but the recipe says `expect: fail`" : NULL;
}

/* The expectation is met by any member's failure; a family that passes whole counts against its parent. */
static void expect_failure(Family *family) {
    bool has_failed = false;
    for (size_t i = 0; i < family->count; i++) {
        Case *subject = &family->cases[i];
        if (!is_failure(subject->status)) continue;
        has_failed = true;
        if (unexpected(subject)) decide(subject, STATUS_FAILED, unexpected(subject));
        else
            decide(subject, STATUS_OK,
                   arena_format(family->arena, "failed as expected: %s", subject->message ? subject->message : ""));
    }
    if (!has_failed && family->cases->status == STATUS_OK)
        decide(family->cases, STATUS_FAILED, "passed, but the recipe says `expect: fail`");
}

void family_analyse(const Run *run, Family *family) {
    Arena *arena = family->arena;
    Columns *columns = arena_allocate(arena, family->count * sizeof *columns);
    for (size_t i = 1; i < family->count; i++) follow_parent(arena, family->cases, &family->cases[i]);
    for (size_t i = 0; i < family->count; i++) columns[i] = columns_gather(arena, &family->cases[i]);
    for (size_t i = 0; i < family->count; i++) {
        Case *subject = &family->cases[i];
        Value *metrics = value_map(arena);
        for (size_t j = 0; j < columns[i].count; j++)
            value_put(metrics, columns[i].items[j].name, column_to_value(arena, &columns[i].items[j]));
        subject->metrics = metrics;
        if (i) subject->rules = family->cases->rules;
        bool is_settled = subject->status;
        decide_by_trials(arena, run, subject);
        const char *failure = checks_apply(family, columns, i);
        if (failure && !is_settled && !is_failure(subject->status) && subject->status != STATUS_ERROR)
            decide(subject, STATUS_FAILED, failure);
        doubts_add(arena, run, subject, &columns[i]);
    }
    if (text_equal(value_get_text(family->cases->rules, "expect"), "fail")) expect_failure(family);
}

void tally_add(Tally *tally, const Family *analysed) {
    for (size_t i = 0; i < analysed->count; i++) {
        if (!value_get_flag(analysed->cases[i].rules, "gate", true)) continue;
        tally->has_error |= analysed->cases[i].status == STATUS_ERROR;
        tally->has_failure |= is_failure(analysed->cases[i].status) && !case_is_excused(&analysed->cases[i]);
    }
}

void tally_demand_verdict(Tally *tally, Run *run) {
    if (!tally->needs_verdict || tally->has_verdict) return;
    tally->has_error = true;
    warnings_add(run->warnings, "`fail_on` asks for a verdict, but no metric could be compared");
}

Status tally_status(const Tally *tally) {
    return tally->has_error ? STATUS_ERROR : tally->has_failure ? STATUS_FAILED : STATUS_OK;
}

typedef struct {
    const Run *run;
    Tally *tally;
    Comparer comparer;
    FamilyVisitor *also;
    void *context;
} Counting;

static bool count_family(void *context, Family *family, Error *error) {
    Counting *counting = context;
    family_analyse(counting->run, family);
    if (!counting->also(counting->context, family, error)) return false;
    tally_add(counting->tally, family);
    const Value *rules = family->cases->rules;
    Value *comparisons = value_list(family->arena);
    comparer_add(&counting->comparer, family, comparisons);
    if (!value_get_flag(rules, "gate", true) ||
        !text_equal(value_get_text(value_get(rules, "compare"), "fail_on"), "worse"))
        return true;
    const Value *pairing = value_get(rules, "pairing");
    counting->tally->has_forbidden_verdict |= comparisons_have(comparisons, VERDICT_WORSE);
    counting->tally->has_verdict |= comparisons->length > 0;
    counting->tally->needs_verdict |= !value_get_flag(pairing, "is_control", true) && counting->comparer.is_finished &&
                                      family->cases->status == STATUS_OK;
    return true;
}

bool run_tally(Store *store, const Run *run, Tally *tally, FamilyVisitor *also, void *context, Error *error) {
    Counting counting = {.run = run, .tally = tally, .also = also, .context = context};
    bool ok = store_each_family(store, run, 0, READ_TRIALS, count_family, &counting, error);
    comparer_free(&counting.comparer);
    return ok;
}

int status_exit_code(Status status) {
    return status == STATUS_OK ? 0 : is_failure(status) ? EXIT_TRIAL_FAILED : EXIT_SYSTEM;
}
