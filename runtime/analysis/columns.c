#include <math.h>

#include "analysis/analysis.h"
#include "base/units.h"

const Column *columns_find(const Columns *columns, const char *name) {
    const Value *position = value_get(columns->positions, name);
    return position ? &columns->items[(size_t)position->number] : NULL;
}

static Column *column_for(Arena *arena, Columns *columns, const Sample *sample) {
    Column *column = (Column *)columns_find(columns, sample->metric);
    if (column) return column;
    value_put_number(columns->positions, sample->metric, (double)columns->count);
    column = ARENA_APPEND(arena, columns->items, columns->count);
    *column =
        (Column){.name = sample->metric, .unit = sample->unit, .better = sample->better, .texts = value_list(arena)};
    return column;
}

static void add_sample(Arena *arena, Case *subject, Column *column, const Sample *sample, int number, bool has_rivals) {
    double value = isnan(sample->value) && has_rivals ? summary_centre(sample->summary) : sample->value;
    if (sample->text) value_push_text(column->texts, sample->text);
    if (sample->summary) column->given_summary = sample->summary;
    if (!isfinite(value)) {
        column->left_summary |= sample->summary != NULL;
        if (sample->text || sample->summary) return;
        column->has_gaps = true;
        warnings_add(subject->warnings,
                     arena_format(arena, "%s: a value that is not a finite number is left out", column->name));
    } else if (!units_convert(&value, sample->unit, column->unit)) {
        column->has_gaps = true;
        warnings_add(subject->warnings,
                     arena_format(arena, "%s: values in \"%s\" cannot be converted to \"%s\" and are left out",
                                  column->name, sample->unit ? sample->unit : "", column->unit ? column->unit : ""));
    } else {
        column->numbers = arena_grow(arena, column->numbers, column->count, sizeof *column->numbers);
        column->numbers[column->count] = number;
        *ARENA_APPEND(arena, column->values, column->count) = value;
    }
}

/* Where several trials each give only a summary, no one of those can stand for the case, so their centres are values.
 */
static Value *count_summaries(Arena *arena, const Case *subject) {
    Value *counts = value_map(arena);
    for (const Trial *trial = subject->trials; trial < subject->trials + subject->trial_count; trial++)
        for (const Sample *sample = trial->samples; sample < trial->samples + trial->sample_count; sample++)
            if (sample->summary)
                value_put_number(counts, sample->metric, value_get_number(counts, sample->metric, 0) + 1);
    return counts;
}

Columns columns_gather(Arena *arena, Case *subject) {
    Columns columns = {.positions = value_map(arena)};
    const Value *summary_counts = count_summaries(arena, subject);
    for (size_t i = 0; i < subject->trial_count; i++) {
        const Trial *trial = &subject->trials[i];
        if (trial->status != STATUS_OK || !case_trial_counts(subject, i)) continue;
        columns.trial_count++;
        for (size_t j = 0; j < trial->sample_count; j++)
            add_sample(arena, subject, column_for(arena, &columns, &trial->samples[j]), &trial->samples[j],
                       trial->number, value_get_number(summary_counts, trial->samples[j].metric, 0) > 1);
    }
    for (Column *column = columns.items; column && column < columns.items + columns.count; column++) {
        column->summary = stats_summary(column->values, column->count);
        if (column->left_summary && column->count)
            warnings_add(subject->warnings,
                         arena_format(arena, "%s: a trial that gave only a summary is left out", column->name));
    }
    return columns;
}

Value *summary_add_to(Value *map, const Summary *summary) {
    const struct {
        const char *name;
        double figure;
    } figures[] = {
        {"n", (double)summary->count},
        {"mean", summary->mean},
        {"median", summary->median},
        {"min", summary->min},
        {"max", summary->max},
        {"stddev", summary->stddev},
        {"mad", summary->mad},
        {"p5", summary->p5},
        {"p25", summary->p25},
        {"p75", summary->p75},
        {"p90", summary->p90},
        {"p95", summary->p95},
        {"p99", summary->p99},
        {"median_low", summary->median_low},
        {"median_high", summary->median_high},
    };
    static const Value null = {.kind = VALUE_NULL};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        value_add_field(map, figures[i].name,
                        isnan(figures[i].figure) ? &null : value_number(map->arena, figures[i].figure));
    return map;
}
