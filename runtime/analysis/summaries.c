#include "analysis/summaries.h"

#include <math.h>

#include "analysis/duet.h"
#include "base/text.h"

static const char *basis_of(const Case *member, const Sample *sample) {
    if (sample->origin == ORIGIN_INSTRUMENT) return sample->basis;
    /* A figure without a unit may be a time too. */
    bool may_be_distorted = sample->origin == ORIGIN_BENCHMARK && (!sample->unit || duet_distorts_unit(sample->unit));
    return member->pairing.is_duet && may_be_distorted ? "duet" : NULL;
}

static MetricSummary *metric_for(Arena *arena, Case *member, const Sample *sample) {
    MetricSummaries *metrics = &member->metrics;
    size_t position = names_add(metrics->names, sample->metric);
    if (position == metrics->count)
        *ARENA_APPEND(arena, metrics->items, metrics->count) = (MetricSummary){
            .name = sample->metric,
            .unit = sample->unit,
            .better = sample->better,
            .origin = sample->origin,
            .basis = basis_of(member, sample),
            .texts = value_list(arena),
        };
    return &metrics->items[position];
}

static void leave_out(Case *member, MetricSummary *metric, const char *warning) {
    metric->has_gaps = true;
    warnings_add(member->warnings, warning);
}

/* For each metric, the number of the case's samples that have another tool's summary. */
static Value *count_given_summaries(Arena *arena, const Case *member) {
    Value *counts = value_map(arena);
    for (size_t i = 0; i < member->trial_count; i++) {
        for (size_t j = 0; j < member->trials[i].sample_count; j++) {
            const Sample *sample = &member->trials[i].samples[j];
            if (sample->summary)
                value_put_number(counts, sample->metric, value_get_number(counts, sample->metric, 0) + 1);
        }
    }
    return counts;
}

/* Where several trials each give only a summary, none of those can stand for the case, so their centres are values. */
static double value_of(const Sample *sample, const Value *summary_counts) {
    if (isnan(sample->value) && value_get_number(summary_counts, sample->metric, 0) > 1)
        return summary_centre(sample->summary);
    return sample->value;
}

static void add_sample(Arena *arena, Case *member, Sample *sample, int trial_number, const Value *summary_counts) {
    MetricSummary *metric = metric_for(arena, member, sample);
    if (!text_equal(basis_of(member, sample), metric->basis) && sample->origin == ORIGIN_INSTRUMENT) {
        leave_out(member, metric,
                  arena_format(arena, "%s: readings by \"%s\" are left out, since the first is by \"%s\"", metric->name,
                               sample->basis ? sample->basis : "", metric->basis ? metric->basis : ""));
        return;
    }
    metric->is_exact = sample->is_exact;
    if (sample->is_not_finite) metric->not_finite++;
    bool is_converted = sample_convert(arena, sample, metric->unit);
    double value = value_of(sample, summary_counts);
    if (sample->text) value_push_text(metric->texts, sample->text);
    if (sample->summary && is_converted) metric->given_summary = sample->summary;

    if (isfinite(value) && is_converted) {
        metric_add_value(arena, metric, value, trial_number);
    } else if (isfinite(value)) {
        leave_out(member, metric,
                  arena_format(arena, "%s: values in \"%s\" cannot be converted to \"%s\" and are left out",
                               metric->name, sample->unit ? sample->unit : "", metric->unit ? metric->unit : ""));
    } else if (!sample->text && !sample->summary) {
        leave_out(member, metric,
                  arena_format(arena, "%s: a value that is not a finite number is left out", metric->name));
    }
}

static bool enters_summaries(const Case *member, size_t position) {
    return member->trials[position].status == STATUS_OK && case_trial_counts(member, position);
}

/* Reports show the samples of failed and repeated attempts too, under the same heading as the others. */
static void convert_uncounted_trial(Arena *arena, const Case *member, Trial *trial) {
    for (size_t i = 0; i < trial->sample_count; i++) {
        const MetricSummary *metric = metrics_find(&member->metrics, trial->samples[i].metric);
        if (metric) sample_convert(arena, &trial->samples[i], metric->unit);
    }
}

static void warn_of_unused_summaries(Arena *arena, Case *member, const Trial *trial, const Value *summary_counts) {
    for (size_t i = 0; i < trial->sample_count; i++) {
        const Sample *sample = &trial->samples[i];
        if (!sample->summary || isfinite(value_of(sample, summary_counts))) continue;
        if (metrics_find(&member->metrics, sample->metric)->count)
            warnings_add(member->warnings,
                         arena_format(arena, "%s: a trial that gave only a summary is left out", sample->metric));
    }
}

void case_summarise(Arena *arena, Case *member) {
    MetricSummaries *metrics = &member->metrics;
    *metrics = (MetricSummaries){.names = names_new(arena)};
    const Value *summary_counts = count_given_summaries(arena, member);
    for (size_t i = 0; i < member->trial_count; i++) {
        if (!enters_summaries(member, i)) continue;
        Trial *trial = &member->trials[i];
        metrics->trial_count++;
        for (size_t j = 0; j < trial->sample_count; j++)
            add_sample(arena, member, &trial->samples[j], trial->number, summary_counts);
    }
    for (size_t i = 0; i < metrics->count; i++)
        metrics->items[i].summary = stats_summary(metrics->items[i].values, metrics->items[i].count);
    for (size_t i = 0; i < member->trial_count; i++) {
        if (enters_summaries(member, i)) warn_of_unused_summaries(arena, member, &member->trials[i], summary_counts);
        else convert_uncounted_trial(arena, member, &member->trials[i]);
    }
}
