#include "analysis/run_comparison.h"

#include <math.h>
#include <string.h>

#include "analysis/cases.h"
#include "analysis/causes.h"
#include "analysis/differences.h"
#include "analysis/judged.h"
#include "base/text.h"
#include "base/units.h"
#include "store/identity.h"

enum { MOST_RUNS = 100 /* in a set, since each is read whole */ };

static const char ONLY_IN_CONTROL[] = "only the control has it";

/* The reading of one run of either set. */
typedef struct {
    RunComparison *comparison;
    const RunSet *set;
    size_t position; /* where its medians go */
    const Run *run;
    Buffer vanished, failing, skipped; /* lists of names, for the run that the control names */
    Names unlike_settings;
} RunReader;

RunSet run_set_of_one(Arena *arena, const char *reference, Run *run) {
    RunSet set = {.name = arena_format(arena, "run %.8s", run->id), .runs = run, .count = 1};
    if (!strchr(reference, '=')) return set;
    set.name = reference;
    set.label = arena_bytes(arena, reference, strcspn(reference, "="));
    set.label_value = value_get_text(run->labels, set.label);
    return set;
}

bool run_set_add_earlier(Store *store, RunSet *set, Arena *arena, Error *error) {
    const Run *named = set->runs;
    return store_runs_until(store, named, set->label, set->label_value, MOST_RUNS, arena, &set->runs, &set->count,
                            error);
}

static void warn(const RunComparison *comparison, const char *warning) {
    warnings_add(comparison->findings->run_warnings, warning);
}

static const char *device_of(const Case *member) { return member->device ? member->device : "local"; }

/* Of a run made by --against only the working tree counts, and it matches a plain run. */
static bool is_left_out(const RunComparison *comparison, const Run *run, const CaseTree *tree) {
    const Case *parent = tree->cases;
    if (run_is_against(run) && !text_equal(parent->variant, WORKING_TREE)) return true;
    if (parent->rules->tried) return true; /* Two searches try other values, and only their answers are compared. */
    if (!comparison->patterns || !patterns_count(comparison->patterns)) return false;
    bool matches = false;
    patterns_match_method(comparison->patterns, parent->class_name, parent->method, &matches, &(Error){0});
    if (patterns_match_id(comparison->patterns, parent->id)) matches = true;
    return !matches;
}

static const char *key_across_runs(Arena *arena, const Run *run, const Case *member) {
    const char *variant = member->variant && !run_is_against(run) ? member->variant : "";
    return arena_format(arena, "%s\n%s\n%s", case_own_key(arena, member), device_of(member), variant);
}

static const char *name_in_warnings(Arena *arena, const Case *member) {
    const char *name = variant_label(arena, member->id, member->variant);
    if (text_equal(device_of(member), "local")) return arena_text(arena, name);
    return arena_format(arena, "%s on %s", name, member->device);
}

/* A log is called after its file, whose name may hold a job's number. So two runs of one log each are of one case. */
static bool are_lone_logs(const RunComparison *comparison, const Run *run) {
    bool is_treatment_lone = false, is_other_lone = false;
    Error unused;
    store_is_lone_log(comparison->store, comparison->run, &is_treatment_lone, &unused);
    return is_treatment_lone && store_is_lone_log(comparison->store, run, &is_other_lone, &unused) && is_other_lone;
}

static ComparedCase *find_case(const RunComparison *comparison, const Run *run, const Case *member, Arena *arena) {
    size_t position = names_find(comparison->keys, key_across_runs(arena, run, member));
    if (position != NOT_FOUND) return &comparison->cases[position];
    return comparison->case_count == 1 && are_lone_logs(comparison, run) ? comparison->cases : NULL;
}

static void add_case(RunComparison *comparison, const CaseTree *tree, const Case *member) {
    Arena *arena = comparison->findings->arena;
    ComparedCase compared = {
        .subject = subject_of(arena, tree, member),
        .name = name_in_warnings(arena, member),
        .status = member->status,
        .is_parent = member == tree->cases,
        .expects_failure = member->rules->expects_failure,
        .names_its_metrics = member->rules->compare.metrics != NULL,
        .reported = names_new(arena),
        .settings = value_spelt(arena, value_get(member->extra, "settings")),
    };
    if (member->profile)
        compared.profile =
            profile_from_value(arena, value_spelt(arena, profile_to_value(tree->arena, member->profile)));
    /* A child that passed shares the fate of a parent that did not. */
    bool has_own_trouble = status_is_bad(member->status) || member->status == STATUS_SKIPPED;
    if (!has_own_trouble && !case_is_usable(tree, member)) compared.status = tree->cases->status;
    for (size_t i = 0; i < member->metrics.count; i++)
        if (metric_has_number(&member->metrics.items[i]) && !member->metrics.items[i].not_finite)
            names_add(compared.reported, member->metrics.items[i].name);

    size_t position = names_add(comparison->keys, key_across_runs(tree->arena, comparison->run, member));
    if (position == comparison->case_count) *ARENA_APPEND(arena, comparison->cases, comparison->case_count) = compared;
}

static double *unknown_medians(Arena *arena, size_t count) {
    double *medians = arena_allocate(arena, count * sizeof *medians);
    for (size_t i = 0; i < count; i++) medians[i] = NAN;
    return medians;
}

static void add_metric(RunComparison *comparison, ComparedCase *compared, JudgedMetric judged) {
    Arena *arena = comparison->findings->arena;
    *ARENA_APPEND(arena, compared->metrics, compared->metric_count) = (MetricHistory){
        .metric = arena_text(arena, judged.metric->name),
        .unit = arena_text(arena, judged.metric->unit),
        .basis = arena_text(arena, judged.metric->basis),
        .better = judged.metric->better,
        .repeats = judged.metric->is_exact,
        .is_expected = judged_metric_is_expected(judged),
        .design = judged_metric_design(judged, 1),
        .control = unknown_medians(arena, comparison->control.count),
        .treatment = unknown_medians(arena, comparison->treatment.count),
    };
    warn_of_unknown_direction(judged.metric, comparison->findings->run_warnings);
}

static void analyse(const RunComparison *comparison, const Run *run, CaseTree *tree) {
    const Rules *rules = rules_overridden(tree->arena, tree->cases->rules, comparison->overrides);
    for (size_t i = 0; i < tree->count; i++) tree->cases[i].rules = rules;
    case_tree_analyse(run, tree);
}

static void note_undirected_metrics(RunComparison *comparison, const CaseTree *tree) {
    if (tree->cases->rules->compare.metrics) return;
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        for (size_t i = 0; i < member->metrics.count; i++) {
            const MetricSummary *metric = &member->metrics.items[i];
            if (metric->origin == ORIGIN_BENCHMARK && metric->better == BETTER_UNKNOWN && metric_has_number(metric))
                names_add(comparison->undirected, metric->name);
        }
    }
}

static void warn_of_undirected_metrics(const RunComparison *comparison) {
    enum { MOST_NAMED = 12 };
    size_t count = names_count(comparison->undirected);
    if (!count || comparison->kind != COMPARISON_UNPAIRED) return;
    Buffer text = {0};
    buffer_add_text(&text, "not compared, since nothing says which way is better:");
    for (size_t i = 0; i < count && i < MOST_NAMED; i++)
        buffer_format(&text, "%s %s", i ? "," : "", names_at(comparison->undirected, i));
    if (count > MOST_NAMED) buffer_format(&text, " and %zu more", count - MOST_NAMED);
    buffer_format(&text, "; say so with a metric's `better`, or for files with --with better=%s:higher",
                  names_at(comparison->undirected, 0));
    warn(comparison, buffer_finish(&text, comparison->findings->arena));
}

static void add_gaps_of_series(const RunComparison *comparison, const CaseTree *tree) {
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        for (size_t i = 0; i < member->metrics.count; i++) {
            const MetricSummary *metric = &member->metrics.items[i];
            if (!metric->not_finite || metric->better == BETTER_UNKNOWN) continue;
            findings_add_gap(comparison->findings,
                             (Gap){.subject = subject_of(comparison->findings->arena, tree, member),
                                   .metric = metric->name,
                                   .reason = "its series is not finite throughout",
                                   .is_not_finite = true});
        }
    }
}

static bool list_treatment_tree(void *context, CaseTree *tree, Error *error) {
    (void)error;
    RunComparison *comparison = context;
    if (is_left_out(comparison, comparison->run, tree)) return true;
    analyse(comparison, comparison->run, tree);
    for (size_t i = 0; i < tree->count; i++) add_case(comparison, tree, &tree->cases[i]);

    JudgedMetrics judged = judged_metrics(tree);
    warn_of_unjudged_metrics(tree, judged, comparison->findings->run_warnings);
    findings_add_named_gaps(comparison->findings, tree, judged);
    note_undirected_metrics(comparison, tree);
    add_gaps_of_series(comparison, tree);
    for (size_t i = 0; i < judged.count; i++) {
        const Case *owner = judged.items[i].owner;
        if (case_is_usable(tree, owner) && !judged.items[i].metric->not_finite)
            add_metric(comparison, find_case(comparison, comparison->run, owner, tree->arena), judged.items[i]);
    }
    return true;
}

static bool is_listed(const ComparedCase *compared, const char *metric) {
    for (size_t i = 0; i < compared->metric_count; i++)
        if (text_equal(compared->metrics[i].metric, metric)) return true;
    return false;
}

/* A change must not escape a verdict by dropping a metric's direction, or by adding one that takes its place. */
static bool list_control_tree(void *context, CaseTree *tree, Error *error) {
    (void)error;
    const RunReader *reader = context;
    if (is_left_out(reader->comparison, reader->run, tree)) return true;
    analyse(reader->comparison, reader->run, tree);
    JudgedMetrics judged = judged_metrics(tree);
    for (size_t i = 0; i < judged.count; i++) {
        const char *name = judged.items[i].metric->name;
        ComparedCase *compared = find_case(reader->comparison, reader->run, judged.items[i].owner, tree->arena);
        if (!compared || compared->names_its_metrics || compared->status != STATUS_OK) continue;
        if (names_find(compared->reported, name) != NOT_FOUND && !is_listed(compared, name))
            add_metric(reader->comparison, compared, judged.items[i]);
    }
    return true;
}

/* Another tool's summary gives no trials, so its centre stands for one. */
static TrialValues copy_trials(Arena *arena, const MetricSummary *metric, const char *unit) {
    TrialValues trials = {.count = metric->count ? metric->count : 1};
    trials.values = arena_allocate(arena, trials.count * sizeof *trials.values);
    for (size_t i = 0; i < trials.count; i++) {
        trials.values[i] = metric->count ? metric->values[i] : metric_median(metric);
        units_convert_metric(metric->name, &trials.values[i], metric->unit, unit);
    }
    return trials;
}

static void read_metric(const RunReader *reader, const MetricSummary *metric, MetricHistory *history, Arena *arena) {
    const RunComparison *comparison = reader->comparison;
    if (!text_equal(metric->basis, history->basis)) {
        history->has_unlike_basis = true;
        warn(comparison,
             arena_format(arena, "%s: runs that measured it by \"%s\" cannot be held against \"%s\" and are left out",
                          history->metric, metric->basis ? metric->basis : "the usual way",
                          history->basis ? history->basis : "the usual way"));
        return;
    }
    double median = metric_median(metric);
    if (!units_convert_metric(metric->name, &median, metric->unit, history->unit)) {
        history->has_unlike_unit = true;
        warn(comparison,
             arena_format(arena, "%s: runs in \"%s\" cannot be converted to \"%s\" and are left out", history->metric,
                          metric->unit ? metric->unit : "", history->unit ? history->unit : ""));
        return;
    }
    if (!metric->is_exact) history->repeats = false;
    bool is_control = reader->set == &comparison->control;
    double *medians = is_control ? history->control : history->treatment;
    medians[reader->position] = median;
    if (comparison->kind != COMPARISON_UNPAIRED || reader->set->count > 1) return;
    TrialValues *trials = is_control ? &history->control_trials : &history->treatment_trials;
    *trials = copy_trials(comparison->findings->arena, metric, history->unit);
}

static void read_medians(const RunReader *reader, const Case *member, ComparedCase *compared, Arena *arena) {
    for (size_t i = 0; i < compared->metric_count; i++) {
        const MetricSummary *metric = metrics_find(&member->metrics, compared->metrics[i].metric);
        if (metric_has_number(metric)) read_metric(reader, metric, &compared->metrics[i], arena);
    }
}

static void add_name(Buffer *list, const char *name) { buffer_format(list, "%s%s", list->length ? ", " : "", name); }

static void note_vanished_metrics(RunReader *reader, const CaseTree *tree) {
    JudgedMetrics judged = judged_metrics(tree);
    for (size_t i = 0; i < judged.count; i++) {
        const MetricSummary *metric = judged.items[i].metric;
        const ComparedCase *compared = find_case(reader->comparison, reader->run, judged.items[i].owner, tree->arena);
        if (!compared || compared->status != STATUS_OK || !metric_has_number(metric)) continue;
        if (names_find(compared->reported, metric->name) != NOT_FOUND) continue;
        add_name(&reader->vanished, arena_format(tree->arena, "%s of %s", metric->name, compared->name));
        findings_add_gap(reader->comparison->findings,
                         (Gap){.subject = compared->subject, .metric = metric->name, .reason = ONLY_IN_CONTROL});
    }
}

/* A run that is held against a baseline may be of a few chosen cases, so there only a lost child is a gap. */
static void note_vanished_case(RunReader *reader, const CaseTree *tree, const Case *member) {
    const RunComparison *comparison = reader->comparison;
    const ComparedCase *parent = find_case(comparison, reader->run, tree->cases, tree->arena);
    bool is_shard = comparison->kind == COMPARISON_HISTORY && value_get(comparison->run->environment, "shard");
    if (is_shard && !parent) return; /* Another shard has it. */
    add_name(&reader->vanished, name_in_warnings(tree->arena, member));
    bool is_gap =
        member == tree->cases ? comparison->kind == COMPARISON_UNPAIRED : parent && parent->status == STATUS_OK;
    if (!is_gap || !case_is_usable(tree, member) || member->rules->expects_failure) return;
    Gap gap = {.subject = subject_of(comparison->findings->arena, tree, member), .reason = ONLY_IN_CONTROL};
    if (parent) {
        gap.subject.gates = parent->subject.gates;
        gap.subject.fail_on = parent->subject.fail_on;
    }
    findings_add_gap(comparison->findings, gap);
}

/* A parent that broke may not have reported its children at all, so they wait for an earlier run with it. */
static void await_earlier_control(const RunComparison *comparison, ComparedCase *compared) {
    compared->awaits_control = compared->metric_count > 0;
    if (!compared->is_parent) return;
    const ComparedCase *end = comparison->cases + comparison->case_count;
    for (ComparedCase *child = compared + 1; child < end && !child->is_parent; child++)
        child->awaits_control = child->metric_count > 0;
}

/* Two files may well be of two models, which their cases' names show only if one import has both. */
static void warn_of_unlike_settings(const RunComparison *comparison, const ComparedCase *compared, const Case *control,
                                    Arena *arena) {
    for (size_t i = 0; i < value_count(compared->settings); i++) {
        const char *key = value_key_at(compared->settings, i)->text;
        const Value *earlier = value_get(value_get(control->extra, "settings"), key);
        const char *now = value_to_text(arena, value_at(compared->settings, i));
        if (earlier && !text_equal(value_to_text(arena, earlier), now))
            warn(comparison, arena_format(arena, "the sides differ in %s: \"%s\" before, and \"%s\" after", key,
                                          value_to_text(arena, earlier), now));
    }
}

static void note_changed_cases(RunReader *reader, const CaseTree *tree) {
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        ComparedCase *compared = find_case(reader->comparison, reader->run, member, tree->arena);
        if (!compared) {
            note_vanished_case(reader, tree, member);
            continue;
        }
        compared->is_in_control = true;
        warn_of_unlike_settings(reader->comparison, compared, member, tree->arena);
        compared->causes = causes_of_runs(reader->comparison->findings->arena, member->profile, compared->profile);
        compared->has_failed_in_control = status_is_bad(member->status);
        if (!case_is_usable(tree, member)) await_earlier_control(reader->comparison, compared);
        else if (status_is_bad(compared->status)) add_name(&reader->failing, compared->name);
        else if (compared->status == STATUS_SKIPPED) add_name(&reader->skipped, compared->name);
    }
}

static bool read_tree(void *context, CaseTree *tree, Error *error) {
    (void)error;
    RunReader *reader = context;
    const RunSet *control = &reader->comparison->control;
    if (is_left_out(reader->comparison, reader->run, tree)) return true;
    analyse(reader->comparison, reader->run, tree);
    bool is_named_control = reader->set == control && reader->position + 1 == control->count;
    if (is_named_control) {
        note_vanished_metrics(reader, tree);
        note_changed_cases(reader, tree);
    }
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        ComparedCase *compared = find_case(reader->comparison, reader->run, member, tree->arena);
        if (compared && case_is_usable(tree, member)) read_medians(reader, member, compared, tree->arena);
    }
    return true;
}

static void warn_of_other_machine(const RunComparison *comparison, const Run *other) {
    static const char *const facts[] = {"architecture", "cpu", "cpus", "os", "host"};
    Arena *arena = comparison->findings->arena;
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const Value *own = value_get(comparison->run->environment, facts[i]);
        const Value *theirs = value_get(other->environment, facts[i]);
        if (!own || !theirs || text_equal(value_to_text(arena, own), value_to_text(arena, theirs))) continue;
        warn(comparison, arena_format(arena, "the runs are from unlike machines: %s is \"%s\" against \"%s\"", facts[i],
                                      value_to_text(arena, own), value_to_text(arena, theirs)));
        return;
    }
}

static const char *quoted_or_unset(Arena *arena, const char *text) {
    return text ? arena_format(arena, "\"%s\"", text) : "none";
}

enum { MOST_SETTINGS_NAMED = 10 };

/* A setting is named once, however many runs of the sets differ in it. */
static void warn_of_other_settings(RunReader *reader) {
    const RunComparison *comparison = reader->comparison;
    Arena *arena = comparison->findings->arena;
    const Value *differences = runs_differences(arena, reader->run, comparison->run, NULL);
    for (size_t i = 0; i < differences->length; i++) {
        const Value *difference = value_at(differences, i);
        const char *what = value_get_text(difference, "what");
        size_t named = names_count(reader->unlike_settings);
        if (names_add(reader->unlike_settings, what) < named || named >= MOST_SETTINGS_NAMED) continue;
        warn(comparison, arena_format(arena, "the runs differ in `%s`: %s against %s", what,
                                      quoted_or_unset(arena, value_get_text(difference, "to")),
                                      quoted_or_unset(arena, value_get_text(difference, "from"))));
    }
}

static void warn_of_unnamed_settings(const RunReader *reader) {
    Arena *arena = reader->comparison->findings->arena;
    size_t count = names_count(reader->unlike_settings);
    if (count <= MOST_SETTINGS_NAMED) return;
    warn(reader->comparison, arena_format(arena, "the runs differ in %zu more ways", count - MOST_SETTINGS_NAMED));
}

static bool read_set(RunReader *reader, const RunSet *set, Error *error) {
    reader->set = set;
    for (reader->position = 0; reader->position < set->count; reader->position++) {
        reader->run = &set->runs[reader->position];
        warn_of_other_machine(reader->comparison, reader->run);
        warn_of_other_settings(reader);
        if (!store_each_case_tree(reader->comparison->store, reader->run, READ_TRIALS, read_tree, reader, error))
            return false;
    }
    return true;
}

static void warn_of_names(const RunComparison *comparison, const char *what, Buffer *names) {
    if (names->length)
        warn(comparison,
             arena_format(comparison->findings->arena, "%s since %s: %s", what, comparison->control.name, names->data));
    buffer_free(names);
}

/* A count that repeats in every run owes nothing to the state of the machine. */
static void allow_no_drift_for_counts(const RunComparison *comparison) {
    for (const ComparedCase *compared = comparison->cases; compared < comparison->cases + comparison->case_count;
         compared++)
        for (size_t i = 0; i < compared->metric_count; i++)
            if (compared->metrics[i].repeats) design_make_exact(&compared->metrics[i].design);
}

bool run_comparison_read(RunComparison *comparison, Error *error) {
    comparison->keys = names_new(comparison->findings->arena);
    comparison->undirected = names_new(comparison->findings->arena);
    Store *store = comparison->store;
    RunReader reader = {.comparison = comparison, .run = &comparison->control.runs[comparison->control.count - 1]};
    reader.unlike_settings = names_new(comparison->findings->arena);
    bool ok = store_each_case_tree(store, comparison->run, READ_TRIALS, list_treatment_tree, comparison, error) &&
              store_each_case_tree(store, reader.run, READ_TRIALS, list_control_tree, &reader, error) &&
              read_set(&reader, &comparison->control, error) && read_set(&reader, &comparison->treatment, error);
    allow_no_drift_for_counts(comparison);
    Buffer added = {0};
    for (size_t i = 0; i < comparison->case_count; i++)
        if (!comparison->cases[i].is_in_control) add_name(&added, comparison->cases[i].name);
    warn_of_unnamed_settings(&reader);
    warn_of_undirected_metrics(comparison);
    warn_of_names(comparison, "newly failing", &reader.failing);
    warn_of_names(comparison, "newly skipped", &reader.skipped);
    warn_of_names(comparison, "new", &added);
    warn_of_names(comparison, "vanished", &reader.vanished);
    return ok;
}

static bool any_awaits_control(const RunComparison *comparison) {
    for (size_t i = 0; i < comparison->case_count; i++)
        if (comparison->cases[i].awaits_control) return true;
    return false;
}

static bool fill_from_tree(void *context, CaseTree *tree, Error *error) {
    (void)error;
    const RunReader *reader = context;
    const RunComparison *comparison = reader->comparison;
    if (is_left_out(reader->comparison, reader->run, tree)) return true;
    analyse(reader->comparison, reader->run, tree);
    for (const Case *member = tree->cases; member < tree->cases + tree->count; member++) {
        ComparedCase *compared = find_case(comparison, reader->run, member, tree->arena);
        if (!compared || !compared->awaits_control || !case_is_usable(tree, member)) continue;
        compared->awaits_control = false;
        read_medians(reader, member, compared, tree->arena);
        warn_of_other_machine(comparison, reader->run);
        warn(comparison, arena_format(tree->arena, "what did not pass in the newest run of %s is held against run %.8s",
                                      comparison->control.name, reader->run->id));
    }
    return true;
}

bool run_comparison_fill_control(RunComparison *comparison, Error *error) {
    RunSet earlier = comparison->control;
    if (!earlier.label || earlier.count > 1 || !any_awaits_control(comparison)) return true;
    if (!run_set_add_earlier(comparison->store, &earlier, comparison->findings->arena, error)) return false;
    RunReader reader = {.comparison = comparison, .set = &comparison->control};
    for (size_t left = earlier.count; left && any_awaits_control(comparison); left--) {
        reader.run = &earlier.runs[left - 1];
        if (reader.run->row == comparison->run->row) continue;
        if (!store_each_case_tree(comparison->store, reader.run, READ_TRIALS, fill_from_tree, &reader, error))
            return false;
    }
    return true;
}

size_t medians_close_gaps(double *medians, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(medians[i])) medians[kept++] = medians[i];
    return kept;
}
