#include "analysis/result.h"

#include "analysis/acceptance.h"
#include "analysis/baseline.h"
#include "analysis/cases.h"
#include "analysis/paired.h"

/* The rows of the sides of one comparison on one device. */
typedef struct {
    int64_t control; /* 0 if the run has none */
    int64_t *treatments;
    size_t treatment_count;
} Group;

typedef struct {
    Store *store;
    const ResultOptions *options;
    Result *result;
    Arena *scratch; /* holds the groups */
    Names group_keys;
    Group *groups;
    size_t group_count;
    Status cases_status;         /* the worst so far */
    bool has_gate;               /* some case has a `fail_on` */
    bool needs_verdict;          /* some gated pair has finished */
    size_t idle_treatments;      /* those that gave no comparison */
    size_t stored_warning_count; /* of the run; those after them come from the comparisons */
    bool is_second_pass;
} ResultBuilder;

static Status worse_status(Status left, Status right) {
    if (left == STATUS_ERROR || right == STATUS_ERROR) return STATUS_ERROR;
    if (status_is_failure(left) || status_is_failure(right)) return STATUS_FAILED;
    return STATUS_OK;
}

static bool analyse_tree(ResultBuilder *builder, CaseTree *tree, Error *error) {
    const ResultOptions *options = builder->options;
    if (!store_read_trials(builder->store, &builder->result->run, tree, READ_TRIALS, error)) return false;
    case_tree_analyse(&builder->result->run, tree);
    builder->cases_status = worse_status(builder->cases_status, case_tree_run_status(tree));
    return !options->visit || builder->is_second_pass || options->visit(options->context, tree, error);
}

static void add_to_group(ResultBuilder *builder, const CaseTree *tree) {
    const Case *side = tree->cases;
    size_t position = names_add(builder->group_keys, paired_group_key(tree->arena, side));
    if (!builder->groups || position == builder->group_count)
        *ARENA_APPEND(builder->scratch, builder->groups, builder->group_count) = (Group){0};
    Group *group = &builder->groups[position];
    if (side->pairing.is_control && !group->control) group->control = side->row;
    else *ARENA_APPEND(builder->scratch, group->treatments, group->treatment_count) = side->row;
}

/* A report keeps the stored status, so it needs nothing of a case that is not compared. */
static bool needs_only_sides(const ResultOptions *options) {
    return options->purpose == RESULT_OF_REPORT && !options->visit;
}

/* A side of a comparison waits until its whole group is known, so the order of the stored cases does not matter. */
static bool take_tree(void *context, CaseTree *tree, Error *error) {
    ResultBuilder *builder = context;
    if (fail_on_is_set(rules_fail_on(tree->cases->rules))) builder->has_gate = true;
    if (tree->cases->pairing.side) {
        add_to_group(builder, tree);
        return true;
    }
    if (needs_only_sides(builder->options)) return true;
    return analyse_tree(builder, tree, error);
}

static bool read_tree(const ResultBuilder *builder, int64_t row, CaseTree *tree, Error *error) {
    return store_read_case_tree(builder->store, &builder->result->run, row, READ_CASES, tree, error);
}

static bool compare_treatment(ResultBuilder *builder, const CaseTree *control, int64_t row, Error *error) {
    CaseTree treatment = {.arena = arena_new()};
    bool ok = read_tree(builder, row, &treatment, error) && analyse_tree(builder, &treatment, error);
    PairedSides sides = {.run = &builder->result->run, .control = control, .treatment = &treatment};
    if (builder->is_second_pass) sides.idle_treatments = builder->idle_treatments;
    if (ok) {
        bool has_comparisons = paired_compare(&sides, &builder->result->findings);
        if (!has_comparisons && !builder->is_second_pass) builder->idle_treatments++;
        if (paired_needs_verdict(&sides)) builder->needs_verdict = true;
    }
    arena_free(treatment.arena);
    return ok;
}

static bool compare_group(ResultBuilder *builder, const Group *group, Error *error) {
    CaseTree control = {.arena = arena_new()};
    bool ok = true;
    if (group->control) {
        ok = read_tree(builder, group->control, &control, error) && analyse_tree(builder, &control, error);
        if (ok) paired_warn_of_failed_control(&control, &builder->result->findings);
    }
    for (size_t i = 0; ok && i < group->treatment_count; i++)
        ok = compare_treatment(builder, group->control ? &control : NULL, group->treatments[i], error);
    arena_free(control.arena);
    return ok;
}

static bool take_chosen_trees(ResultBuilder *builder, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < builder->options->row_count; i++) {
        CaseTree tree = {.arena = arena_new()};
        ok = read_tree(builder, builder->options->rows[i], &tree, error) && take_tree(builder, &tree, error);
        arena_free(tree.arena);
    }
    return ok;
}

static bool compare_groups(ResultBuilder *builder, Error *error) {
    for (size_t i = 0; i < builder->group_count; i++)
        if (!compare_group(builder, &builder->groups[i], error)) return false;
    return true;
}

/* The 5% is shared only among comparisons that can be made, and only the first pass shows which those are. */
static bool compare_again_without_idle(ResultBuilder *builder, Error *error) {
    Findings *findings = &builder->result->findings;
    if (!builder->idle_treatments || !run_is_finished(&builder->result->run)) return true;
    if (!findings_have(findings, VERDICT_INCONCLUSIVE)) return true;
    findings->count = findings->gap_count = 0;
    findings->run_warnings->length = builder->stored_warning_count;
    builder->is_second_pass = true;
    return compare_groups(builder, error);
}

static bool analyse_cases(ResultBuilder *builder, Error *error) {
    bool ok;
    if (builder->options->rows) ok = take_chosen_trees(builder, error);
    else if (needs_only_sides(builder->options))
        ok = store_each_ruled_case_tree(builder->store, &builder->result->run, take_tree, builder, error);
    else ok = store_each_case_tree(builder->store, &builder->result->run, READ_CASES, take_tree, builder, error);
    return ok && compare_groups(builder, error) && compare_again_without_idle(builder, error);
}

/* A gate that had nothing to judge is an error, and not a pass. */
static void demand_paired_verdict(ResultBuilder *builder) {
    Findings *findings = &builder->result->findings;
    if (!builder->needs_verdict || findings_have_gated_verdict(findings)) return;
    if (!run_is_finished(&builder->result->run)) return;
    findings_warn_of_no_verdict(findings);
    findings->lacks_verdict = true;
    builder->cases_status = STATUS_ERROR;
}

/* An interrupted run stays so, since it can be resumed. An import cannot be, so its failures come first. */
static Status final_status(const ResultBuilder *builder) {
    Status so_far = builder->result->run.status;
    ResultPurpose purpose = builder->options->purpose;
    if (purpose == RESULT_OF_REPORT) return so_far;
    if (so_far == STATUS_INTERRUPTED && (purpose == RESULT_OF_RUN || builder->cases_status == STATUS_OK)) return so_far;
    return worse_status(so_far, builder->cases_status);
}

static bool judge_own_cases(Store *store, const ResultOptions *options, Result *result, Error *error) {
    ResultBuilder builder = {
        .store = store, .options = options, .result = result, .scratch = arena_new(), .cases_status = STATUS_OK};
    builder.stored_warning_count = result->run.warnings->length;
    builder.group_keys = names_new(builder.scratch);
    bool ok = analyse_cases(&builder, error);
    arena_free(builder.scratch);
    if (ok) demand_paired_verdict(&builder);
    else builder.cases_status = STATUS_ERROR;
    result->run.status = final_status(&builder);

    if (options->end_visits) options->end_visits(options->context, ok);
    if (!ok || options->ignores_baseline || !run_is_finished(&result->run)) return ok;
    bool needs_verdict = builder.has_gate && options->purpose == RESULT_OF_RUN;
    return baseline_compare(store, &result->run, needs_verdict, &result->findings, error);
}

static void settle_gate(Result *result) {
    Findings *findings = &result->findings;
    findings_drop_excused_gaps(findings);
    if (findings->count || findings->gap_count) acceptances_apply(&result->run, findings);
    GateContext context = {0};
    if (result->purpose != RESULT_OF_COMPARE)
        context = (GateContext){!run_is_finished(&result->run), status_is_bad(result->run.status)};
    result->gate = gate_settle(findings, context);
}

bool result_build(Store *store, const Run *run, const ResultOptions *options, Arena *arena, Result *result,
                  Error *error) {
    *result = (Result){.purpose = options->purpose, .run = *run};
    result->run.warnings = value_to_texts(arena, run->warnings);
    result->findings =
        (Findings){.arena = arena, .run_warnings = result->run.warnings, .case_warnings = value_map(arena)};
    bool ok;
    if (options->purpose == RESULT_OF_COMPARE)
        ok = unpaired_compare(store, &result->run, &options->unpaired, &result->findings, error);
    else ok = judge_own_cases(store, options, result, error);
    settle_gate(result);
    return ok;
}

/* A report only shows a run, and a detached run has not ended, so the exit code of neither speaks of the outcome. */
static bool exits_by_outcome(const Result *result) {
    return result->purpose != RESULT_OF_REPORT && !result->incidents.is_detached;
}

/* `compare` speaks of its comparisons alone, whatever became of the run. */
static Status status_for_exit(const Result *result) {
    if (!exits_by_outcome(result) || result->purpose == RESULT_OF_COMPARE) return STATUS_OK;
    return result->run.status;
}

bool result_has_failed_cases(const Result *result) { return status_is_bad(status_for_exit(result)); }
bool result_fails_gate(const Result *result) { return exits_by_outcome(result) && gate_has_breach(&result->gate); }

/* docs/reference/commands.md has this table, in which the first row that applies wins. */
int result_exit_code(const Result *result) {
    const Incidents *incidents = &result->incidents;
    Status status = status_for_exit(result);
    if (incidents->signal) return EXIT_SIGNAL_BASE + incidents->signal;
    if (incidents->has_system_failure || status == STATUS_ERROR) return EXIT_SYSTEM;
    if (exits_by_outcome(result) && result->findings.lacks_verdict) return EXIT_SYSTEM;
    if (status != STATUS_OK || incidents->has_unreadable_file) return EXIT_TRIAL_FAILED;
    if (result_fails_gate(result)) return EXIT_WORSE;
    return 0;
}

typedef struct {
    const Result *result;
    CaseTreeVisitor *visit;
    void *context;
} CaseReader;

static void analyse_for_reader(const Result *result, CaseTree *tree) {
    case_tree_analyse(&result->run, tree);
    for (size_t i = 0; i < tree->count; i++) findings_give_warnings(&result->findings, &tree->cases[i]);
}

static bool analyse_and_visit(void *context, CaseTree *tree, Error *error) {
    const CaseReader *reader = context;
    analyse_for_reader(reader->result, tree);
    return reader->visit(reader->context, tree, error);
}

bool result_read_case_tree(Store *store, const Result *result, int64_t row, ReadDepth depth, CaseTree *tree,
                           Error *error) {
    if (!store_read_case_tree(store, &result->run, row, depth, tree, error)) return false;
    analyse_for_reader(result, tree);
    return true;
}

bool result_each_case_tree(Store *store, const Result *result, ReadDepth depth, CaseTreeVisitor *visit, void *context,
                           Error *error) {
    CaseReader reader = {result, visit, context};
    return store_each_case_tree(store, &result->run, depth, analyse_and_visit, &reader, error);
}
