#include "analysis/ledger.h"

#include <math.h>
#include <string.h>

#include "analysis/compare.h"
#include "base/units.h"

enum { MOST_RUNS = 100 /* a side; each is read whole */ };

static const Run *run_at(const Ledger *ledger, size_t position) {
    size_t controls = ledger->control.count;
    return position < controls ? &ledger->control.runs[position] : &ledger->treatment.runs[position - controls];
}

static const char *device_of(const Case *subject) { return subject->device ? subject->device : "local"; }

static bool is_old_revision(const Run *run, const Family *family) {
    return run_is_against(run) && !text_equal(family->cases->variant, WORKING_TREE);
}

static const char *key_of(Arena *arena, const Run *run, const Case *subject) {
    return arena_format(arena, "%s\n%s\n%s", case_key(arena, subject), device_of(subject),
                        subject->variant && !run_is_against(run) ? subject->variant : "");
}

static const char *name_of(Arena *arena, const Case *subject) {
    const char *name = subject->variant ? arena_format(arena, "%s (%s)", subject->id, subject->variant) : subject->id;
    return text_equal(device_of(subject), "local") ? arena_text(arena, name)
                                                   : arena_format(arena, "%s on %s", name, subject->device);
}

static void add_name(Buffer *list, const char *name) { buffer_format(list, "%s%s", list->length ? ", " : "", name); }

static void warn_of_list(const Ledger *ledger, const char *what, Buffer *list) {
    if (list->length)
        warnings_add(ledger->run->warnings,
                     arena_format(ledger->arena, "%s since %s: %s", what, ledger->control.name, list->data));
    buffer_free(list);
}

static bool track_family(void *context, Family *family, Error *error) {
    (void)error;
    Ledger *ledger = context;
    Arena *arena = ledger->arena;
    if (is_old_revision(ledger->run, family)) return true;
    family_analyse(ledger->run, family);
    size_t first = ledger->case_count, count, run_count = ledger->control.count + ledger->treatment.count;
    const Value *rules = family->cases->rules;
    bool forbids_worse =
        value_get_flag(rules, "gate", true) &&
        (ledger->fails_on_worse || text_equal(value_get_text(value_get(rules, "compare"), "fail_on"), "worse"));
    for (const Case *member = family->cases; member < family->cases + family->count; member++) {
        value_put_number(ledger->positions, key_of(family->arena, ledger->run, member), (double)ledger->case_count);
        Value *reported = value_map(arena);
        for (size_t i = 0; i < value_count(member->metrics); i++) {
            const char *metric = value_key_at(member->metrics, i)->text;
            if (has_number(member, metric)) value_put_number(reported, metric, 1);
        }
        *ARENA_APPEND(arena, ledger->cases, ledger->case_count) =
            (Tracked){.id = arena_text(arena, member->id),
                      .device = arena_text(arena, member->device),
                      .variant = arena_text(arena, member->variant),
                      .name = name_of(arena, member),
                      .status = is_sound(member) && !is_sound(family->cases) ? family->cases->status : member->status,
                      .is_parent = member == family->cases,
                      .reported = reported,
                      .forbids_worse = forbids_worse};
    }
    const Subject *subjects = choose_subjects(family, &count);
    family->cases->warnings = ledger->run->warnings; /* the family's own end with this visit */
    warn_of_absent(family, subjects, count);
    for (const Subject *subject = subjects; count && subject < subjects + count; subject++) {
        if (!is_sound(subject->member) || !is_sound(family->cases)) continue;
        Tracked *tracked = &ledger->cases[first + (size_t)(subject->member - family->cases)];
        Track *track = ARENA_APPEND(arena, tracked->tracks, tracked->track_count);
        *track = (Track){.metric = arena_text(arena, subject->column->name),
                         .unit = arena_text(arena, subject->column->unit),
                         .design = design_for(subject, count),
                         .medians = arena_allocate(arena, run_count * sizeof *track->medians)};
        for (size_t i = 0; i < run_count; i++) track->medians[i] = NAN;
        if (!subject->column->better)
            warnings_add(ledger->run->warnings,
                         arena_format(arena, "%s has no `better`, so lower is taken as better", track->metric));
    }
    return true;
}

static void read_median(const Ledger *ledger, const Case *member, Track *track, Arena *arena) {
    const Value *metric = value_get(member->metrics, track->metric);
    const char *unit = value_get_text(metric, "unit");
    double median = value_get_number(metric, "median", summary_centre(metric));
    if (!isfinite(median)) return;
    if (units_convert(&median, unit, track->unit)) track->medians[ledger->reading] = median;
    else
        warnings_add(ledger->run->warnings,
                     arena_format(arena, "%s: runs in \"%s\" cannot be converted to \"%s\" and are left out",
                                  track->metric, unit ? unit : "", track->unit ? track->unit : ""));
}

static Tracked *find_tracked(const Ledger *ledger, const Run *run, const Case *member, Arena *arena) {
    const Value *position = value_get(ledger->positions, key_of(arena, run, member));
    return position ? &ledger->cases[(size_t)position->number] : NULL;
}

static bool has_failed(Status status) {
    return status == STATUS_FAILED || status == STATUS_TIMEOUT || status == STATUS_ERROR;
}

static void note_vanished_metrics(Ledger *ledger, const Run *control, Family *family) {
    size_t count;
    const Subject *subjects = choose_subjects(family, &count);
    for (size_t i = 0; i < count; i++) {
        const Tracked *tracked = find_tracked(ledger, control, subjects[i].member, family->arena);
        const char *metric = subjects[i].column->name;
        if (tracked && tracked->status == STATUS_OK && has_number(subjects[i].member, metric) &&
            !value_get(tracked->reported, metric))
            add_name(&ledger->vanished, arena_format(family->arena, "%s of %s", metric, tracked->name));
    }
}

static bool read_family(void *context, Family *family, Error *error) {
    (void)error;
    Ledger *ledger = context;
    bool is_named_control = ledger->reading + 1 == ledger->control.count;
    const Run *run = run_at(ledger, ledger->reading);
    if (is_old_revision(run, family)) return true;
    family_analyse(run, family);
    if (is_named_control) note_vanished_metrics(ledger, run, family);
    for (const Case *member = family->cases; member < family->cases + family->count; member++) {
        Tracked *tracked = find_tracked(ledger, run, member, family->arena);
        if (!tracked && is_named_control) add_name(&ledger->vanished, name_of(family->arena, member));
        if (!tracked) continue;
        tracked->is_in_control |= is_named_control;
        if (!is_sound(member) || !is_sound(family->cases)) {
            tracked->failed_in_control |= is_named_control && has_failed(member->status);
            /* A parent that broke may not have reported its children at all. */
            for (Tracked *own = tracked; is_named_control && own < ledger->cases + ledger->case_count; own++) {
                if (own != tracked && (own->is_parent || !tracked->is_parent)) break;
                own->awaits_control = own->track_count > 0;
            }
            continue;
        }
        if (is_named_control && has_failed(tracked->status)) add_name(&ledger->failing, tracked->name);
        if (is_named_control && tracked->status == STATUS_SKIPPED) add_name(&ledger->skipped, tracked->name);
        for (size_t i = 0; i < tracked->track_count; i++)
            read_median(ledger, member, &tracked->tracks[i], family->arena);
    }
    return true;
}

static void warn_of_machine(const Ledger *ledger, const Run *other) {
    Arena *arena = ledger->arena;
    for (const char *const *fact = (const char *const[]){"architecture", "cpu", "cpus", "os", "host", NULL}; *fact;
         fact++) {
        const Value *own = value_get(ledger->run->environment, *fact), *theirs = value_get(other->environment, *fact);
        if (!own || !theirs || text_equal(value_to_text(arena, own), value_to_text(arena, theirs))) continue;
        warnings_add(ledger->run->warnings,
                     arena_format(arena, "the runs are from unlike machines: %s is \"%s\" against \"%s\"", *fact,
                                  value_to_text(arena, own), value_to_text(arena, theirs)));
        return;
    }
}

bool ledger_read(Store *store, Ledger *ledger, Error *error) {
    ledger->positions = value_map(ledger->arena);
    ledger->run->comparisons = value_list(ledger->arena);
    bool ok = store_each_family(store, ledger->run, 0, READ_TRIALS, track_family, ledger, error);
    for (; ok && ledger->reading < ledger->control.count + ledger->treatment.count; ledger->reading++) {
        warn_of_machine(ledger, run_at(ledger, ledger->reading));
        ok = store_each_family(store, run_at(ledger, ledger->reading), 0, READ_TRIALS, read_family, ledger, error);
    }
    Buffer added = {0};
    for (size_t i = 0; i < ledger->case_count; i++)
        if (!ledger->cases[i].is_in_control) add_name(&added, ledger->cases[i].name);
    warn_of_list(ledger, "newly failing", &ledger->failing);
    warn_of_list(ledger, "newly skipped", &ledger->skipped);
    warn_of_list(ledger, "new", &added);
    warn_of_list(ledger, "vanished", &ledger->vanished);
    return ok;
}

size_t medians_close_gaps(double *values, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i])) values[kept++] = values[i];
    return kept;
}

void ledger_add_comparison(Ledger *ledger, const Tracked *tracked, const Track *track, const char *kind) {
    if (!track->control_count && tracked->is_in_control)
        warnings_add(ledger->run->warnings,
                     arena_format(ledger->arena, "%s: %s has no verdict, since %s has no numbers to hold it against",
                                  tracked->name, track->metric, ledger->control.name));
    if (!track->control_count || !track->treatment_count) return;
    Value *map = value_map(ledger->arena);
    value_put_text(map, "case", tracked->id);
    value_put_text(map, "device", tracked->device);
    value_put_text(map, "variant", tracked->variant);
    value_put_text(map, "metric", track->metric);
    value_put_text(map, "unit", track->unit);
    value_put_text(map, "control", ledger->control.name);
    value_put_text(map, "treatment", ledger->treatment.name);
    value_put_number(map, "control_median", track->found.control);
    value_put_number(map, "treatment_median", track->found.treatment);
    value_put_number(map, "ratio", track->found.ratio);
    value_put_number(map, "low", track->found.low);
    value_put_number(map, "high", track->found.high);
    value_put_text(map, "kind", kind);
    value_put_number(map, "control_runs", (double)track->control_count);
    value_put_number(map, "treatment_runs", (double)track->treatment_count);
    value_put_text(map, "verdict", verdict_name(track->found.verdict));
    value_push(ledger->run->comparisons, map);
    ledger->has_gating_verdict |= tracked->forbids_worse;
    ledger->run->fails_on_verdict |= tracked->forbids_worse && track->found.verdict == VERDICT_WORSE;
}

void ledger_check_gate(const Ledger *ledger, bool is_failure_gated) {
    if (ledger->has_gating_verdict) return;
    for (size_t i = 0; i < ledger->case_count; i++) {
        const Tracked *tracked = &ledger->cases[i];
        if (!tracked->forbids_worse || !tracked->is_parent || (is_failure_gated && tracked->status != STATUS_OK))
            continue;
        warnings_add(ledger->run->warnings, "`fail_on` asks for a verdict, but no metric could be compared");
        ledger->run->lacks_verdict |= !tracked->failed_in_control || tracked->status != STATUS_OK;
    }
}

Side side_new(Arena *arena, const char *reference, Run *run) {
    Side side = {.name = arena_format(arena, "run %.8s", run->id), .runs = run, .count = 1};
    if (!strchr(reference, '=')) return side;
    side.name = reference;
    side.key = arena_bytes(arena, reference, strcspn(reference, "="));
    side.value = value_get_text(run->labels, side.key);
    return side;
}

bool side_add_earlier_runs(Store *store, Side *side, Arena *arena, Error *error) {
    const Run *named = side->runs;
    return store_runs_until(store, named, side->key, side->value, MOST_RUNS, arena, &side->runs, &side->count, error);
}

static bool lacks_control(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->case_count; i++)
        if (ledger->cases[i].awaits_control) return true;
    return false;
}

static bool fill_family(void *context, Family *family, Error *error) {
    (void)error;
    Ledger *ledger = context;
    const Run *run = ledger->control.runs;
    if (is_old_revision(run, family)) return true;
    family_analyse(run, family);
    for (const Case *member = family->cases; member < family->cases + family->count; member++) {
        Tracked *tracked = find_tracked(ledger, run, member, family->arena);
        if (!tracked || !tracked->awaits_control || !is_sound(member) || !is_sound(family->cases)) continue;
        tracked->awaits_control = false;
        for (size_t i = 0; i < tracked->track_count; i++)
            read_median(ledger, member, &tracked->tracks[i], family->arena);
        warn_of_machine(ledger, run);
        warnings_add(ledger->run->warnings,
                     arena_format(family->arena, "what did not pass in the newest run of %s is held against run %.8s",
                                  ledger->control.name, run->id));
    }
    return true;
}

bool ledger_fill_control(Store *store, Ledger *ledger, Error *error) {
    Side earlier = ledger->control;
    if (!earlier.key || earlier.count > 1 || !lacks_control(ledger)) return true;
    if (!side_add_earlier_runs(store, &earlier, ledger->arena, error)) return false;
    ledger->reading = 0;
    for (size_t i = earlier.count; i-- && lacks_control(ledger);) {
        ledger->control.runs = &earlier.runs[i];
        if (earlier.runs[i].row != ledger->run->row &&
            !store_each_family(store, ledger->control.runs, 0, READ_TRIALS, fill_family, ledger, error))
            return false;
    }
    return true;
}
