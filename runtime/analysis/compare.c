#include "analysis/compare.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define DEFAULT_THRESHOLD 0.02

static const Value *rule(const Case *subject, const char *group, const char *name) {
    return value_get(value_get(subject->rules, group), name);
}

static bool is_control(const Case *subject) {
    return value_get_flag(value_get(subject->rules, "pairing"), "is_control", false);
}

bool case_is_excused(const Case *subject) { return subject->variant && is_control(subject); }

bool is_sound(const Case *subject) {
    return subject->status == STATUS_OK || subject->status == STATUS_INTERRUPTED || subject->status == STATUS_RUNNING;
}

/* What a parent or a child is called on every side alike. */
static const char *name_within(const Family *family, const Case *member) {
    const char *by = value_get_text(value_get(member->rules, "compare"), "by");
    Value *params = value_map(family->arena);
    for (size_t i = 0; i < value_count(member->params); i++)
        if (!text_equal(value_key_at(member->params, i)->text, by))
            value_set(params, value_key_at(member->params, i), value_at(member->params, i));
    size_t common = text_starts(member->method, family->cases->method) ? strlen(family->cases->method) : 0;
    return case_key(family->arena, &(Case){.method = member->method + common, .params = params});
}

static bool list_has(const Value *list, const char *text) {
    for (size_t i = 0; i < value_count(list); i++)
        if (text_equal(value_at(list, i)->text, text)) return true;
    return false;
}

/* A metric that the benchmark gave, with a direction. */
static bool is_declared(const Column *column) {
    return column->better && (column->count || isfinite(summary_centre(column->given_summary))) &&
           !metric_is_built_in(column->name) &&
           text_index(column->name, (const char *[]){"method_time", "service_memory", NULL}) < 0;
}

static bool is_chosen(const Family *family, const Column *column) {
    const Value *named = rule(family->cases, "compare", "metrics");
    return named ? list_has(named, column->name) : is_declared(column);
}

bool has_number(const Case *analysed, const char *metric) {
    return isfinite(summary_centre(value_get(analysed->metrics, metric)));
}

/* The metrics of a family that are to be judged. */
Subject *choose_subjects(Family *family, size_t *count) {
    const Value *named = rule(family->cases, "compare", "metrics");
    Subject *chosen = NULL, fallback = {family->cases, NULL};
    *count = 0;
    for (Case *member = family->cases; member < family->cases + family->count; member++) {
        Columns columns = columns_gather(family->arena, member);
        if (member == family->cases) fallback.column = columns_find(&columns, "wall_time");
        for (size_t i = 0; i < columns.count; i++)
            if (is_chosen(family, &columns.items[i]))
                *ARENA_APPEND(family->arena, chosen, *count) = (Subject){member, &columns.items[i]};
    }
    if (!named && !*count && fallback.column) *ARENA_APPEND(family->arena, chosen, *count) = fallback;
    return chosen;
}

bool family_is_precise(Family *family, double precision) {
    size_t count;
    const Subject *subjects = choose_subjects(family, &count);
    for (size_t i = 0; i < count; i++) {
        const Summary *summary = &subjects[i].column->summary;
        double half_width = (summary->median_high - summary->median_low) / 2;
        if (summary->count && !(half_width <= precision * fabs(summary->median))) return false;
    }
    return true;
}

static void keep_control(Comparer *comparer, Family *family) {
    comparer_free(comparer);
    Arena *arena = arena_new();
    *comparer = (Comparer){.arena = arena,
                           .side = arena_text(arena, value_to_text(arena, rule(family->cases, "pairing", "side"))),
                           .positions = value_map(arena),
                           .ids = arena_allocate(arena, family->count * sizeof *comparer->ids),
                           .is_finished = family->cases->status == STATUS_OK};
    for (Case *member = family->cases; member < family->cases + family->count; member++) {
        if (!is_sound(member) && member->status != STATUS_SKIPPED && case_is_excused(member))
            warnings_add(member->warnings, "the control did not pass, so there is no verdict");
        if (!is_sound(member) || !is_sound(family->cases)) continue;
        Columns columns = columns_gather(arena, member);
        for (size_t i = 0; i < columns.count; i++) {
            Column *column = &columns.items[i];
            column->name = arena_text(arena, column->name);
            column->unit = arena_text(arena, column->unit);
            column->better = arena_text(arena, column->better);
        }
        comparer->ids[comparer->member_count] = arena_text(arena, member->id);
        value_put_number(comparer->positions, name_within(family, member), (double)comparer->member_count);
        *ARENA_APPEND(arena, comparer->members, comparer->member_count) = columns;
    }
}

/* An imported file may hold anything. */
static double count_in(const Value *pairing, const char *name) {
    return fmin(fmax(value_get_number(pairing, name, 1), 1), 1e9);
}

Design design_for(const Subject *subject, size_t subject_count) {
    const Value *compare = value_get(subject->member->rules, "compare"),
                *pairing = value_get(subject->member->rules, "pairing");
    const char *metric = subject->column->name;
    const Value *threshold = value_get(value_get(compare, "thresholds"), metric);
    return (Design){
        .threshold = share_of(threshold ? threshold : value_get(compare, "threshold"), DEFAULT_THRESHOLD),
        .comparisons = count_in(pairing, "treatments") * (double)subject_count,
        .least = (size_t)count_in(pairing, "least"),
        .most = (size_t)count_in(pairing, "most"),
        .is_higher_better = text_equal(subject->column->better, "higher"),
        .is_exact = list_has(value_get(compare, "exact"), metric),
    };
}

/* Trials of equal number, in the treatment's unit. Gives their count. */
static size_t pair_up(const Column *control, const Column *treatment, double *before, double *after) {
    size_t count = 0;
    for (size_t i = 0, j = 0; i < control->count; i++) {
        while (j < treatment->count && treatment->numbers[j] < control->numbers[i]) j++;
        if (j == treatment->count || treatment->numbers[j] != control->numbers[i]) continue;
        before[count] = control->values[i];
        if (!units_convert(&before[count], control->unit, treatment->unit)) return 0;
        after[count++] = treatment->values[j];
    }
    return count;
}

static Value *comparison_to_value(Arena *arena, const char *control, const Subject *subject, const Finding *found) {
    Value *map = value_map(arena);
    value_put_text(map, "case", subject->member->id);
    value_put_text(map, "device", subject->member->device);
    value_put_text(map, "metric", subject->column->name);
    value_put_text(map, "unit", subject->column->unit);
    value_put_text(map, "control", control);
    value_put_text(map, "treatment", value_to_text(arena, rule(subject->member, "pairing", "side")));
    value_put_number(map, "control_median", found->control);
    value_put_number(map, "treatment_median", found->treatment);
    value_put_number(map, "ratio", found->ratio);
    value_put_number(map, "low", found->low);
    value_put_number(map, "high", found->high);
    value_put_text(map, "kind", "paired");
    value_put_number(map, "pairs", (double)found->pairs);
    value_put_number(map, "more_pairs", found->more_pairs);
    value_put_text(map, "verdict", verdict_name(found->verdict));
    return map;
}

static void compare(const Comparer *comparer, Family *family, const Subject *subject, size_t subject_count,
                    Value *comparisons) {
    Arena *arena = family->arena;
    const Column *own = subject->column;
    const Value *position = value_get(comparer->positions, name_within(family, subject->member));
    const Column *control = position ? columns_find(&comparer->members[(size_t)position->number], own->name) : NULL;
    double *before = arena_allocate(arena, (own->count + 1) * sizeof *before),
           *after = arena_allocate(arena, (own->count + 1) * sizeof *after);
    size_t count = control ? pair_up(control, own, before, after) : 0;
    const char *doubt = !count        ? "has no verdict, since the control has no numbers that it can be held against"
                        : own->better ? NULL
                                      : "has no `better`, so lower is taken as better";
    if (doubt) warnings_add(subject->member->warnings, arena_format(arena, "%s %s", own->name, doubt));
    if (!count) return;
    Design design = design_for(subject, subject_count);
    Finding found =
        stats_paired(before, after, count, &design, comparer->is_finished && family->cases->status == STATUS_OK);
    value_push(comparisons, comparison_to_value(comparisons->arena, comparer->side, subject, &found));
}

/* A misspelt metric would otherwise pass every gate. */
void warn_of_absent(Family *family, const Subject *subjects, size_t count) {
    const Value *named = rule(family->cases, "compare", "metrics");
    for (size_t i = 0; family->cases->status == STATUS_OK && i < value_count(named); i++) {
        size_t at = 0;
        while (at < count && !text_equal(subjects[at].column->name, value_to_text(family->arena, value_at(named, i))))
            at++;
        if (at == count)
            warnings_add(family->cases->warnings, arena_format(family->arena, "there is no metric \"%s\" to compare",
                                                               value_to_text(family->arena, value_at(named, i))));
    }
    /* So would an exact one that the default choice passes over. */
    const Value *exact = rule(family->cases, "compare", "exact");
    for (size_t i = 0; !named && i < value_count(exact); i++) {
        const char *metric = value_to_text(family->arena, value_at(exact, i));
        bool is_reported = false, is_judged = false;
        for (size_t j = 0; j < family->count; j++) is_reported |= has_number(&family->cases[j], metric);
        for (size_t j = 0; j < count; j++) is_judged |= text_equal(subjects[j].column->name, metric);
        if (is_reported && !is_judged)
            warnings_add(family->cases->warnings,
                         arena_format(family->arena,
                                      "%s is `exact`, but has no verdict unless `compare.metrics` names it", metric));
    }
}

/* What only the control reports would otherwise leave the gate unnoticed. */
static void warn_of_vanished(const Comparer *comparer, Family *family) {
    Arena *arena = family->arena;
    const Case **partners = arena_allocate(arena, comparer->member_count * sizeof *partners);
    for (const Case *member = family->cases; member < family->cases + family->count; member++) {
        const Value *position = value_get(comparer->positions, name_within(family, member));
        if (position) partners[(size_t)position->number] = member;
    }
    for (size_t i = 0; i < comparer->member_count; i++) {
        const Case *own = partners[i];
        if (!own)
            warnings_add(family->cases->warnings,
                         arena_format(arena, "%s has no verdict, since only the control reports it", comparer->ids[i]));
        for (size_t j = 0; own && own->status == STATUS_OK && j < comparer->members[i].count; j++) {
            const Column *column = &comparer->members[i].items[j];
            if (column->count && is_chosen(family, column) && !has_number(own, column->name))
                warnings_add(own->warnings,
                             arena_format(arena, "%s has no verdict, since only the control reports it", column->name));
        }
    }
}

void comparer_add(Comparer *comparer, Family *family, Value *comparisons) {
    if (is_control(family->cases)) keep_control(comparer, family);
    if (is_control(family->cases) || !rule(family->cases, "pairing", "side") || !comparer->member_count ||
        !is_sound(family->cases))
        return;
    size_t count;
    const Subject *subjects = choose_subjects(family, &count);
    warn_of_absent(family, subjects, count);
    if (family->cases->status == STATUS_OK) warn_of_vanished(comparer, family);
    for (size_t i = 0; i < count; i++)
        if (is_sound(subjects[i].member)) compare(comparer, family, &subjects[i], count, comparisons);
}

void comparer_free(Comparer *comparer) {
    if (comparer->arena) arena_free(comparer->arena);
}

bool comparisons_have(const Value *comparisons, Verdict verdict) {
    for (size_t i = 0; i < value_count(comparisons); i++)
        if (text_equal(value_get_text(value_at(comparisons, i), "verdict"), verdict_name(verdict))) return true;
    return false;
}
