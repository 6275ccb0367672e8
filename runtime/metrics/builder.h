/* Gathers the values that one attempt reports, from any source, and reduces them to samples. */
#pragma once
#include "model/case.h"
#include "plan/settings.h"

/* All the values of one metric so far. */
typedef struct {
    Sample sample; /* its name, unit, direction, origin and bounds */
    Numbers values, steps;
    Value *texts;
    bool keeps_series;       /* even one of a single value */
    const char *first_flaw;  /* what is wrong with the first value past `skip` that is not finite */
    const char *passed_over; /* the same of a value that its regex did not take */
    Reduction reduction;     /* a parser's choice, unless the recipe makes its own */
    bool is_reduced;
} SampleBuilder;

/* What the attempt has for its own case, or for one child case. */
typedef struct {
    const char *name; /* NULL for its own */
    const Value *params, *extra;
    Trial trial;
    SampleBuilder **samples;
    size_t sample_count;
    Names metric_names;
} CaseBuilder;

typedef struct {
    Arena *arena;
    const Settings *settings; /* for the declared metrics */
    bool is_import;           /* the values come from a file, and not from a trial */
    bool has_too_many_children;
    CaseBuilder *own;
    CaseBuilder **cases; /* its own, and then the children */
    size_t case_count;
    Names case_keys;
    const char *reported_error; /* why the program itself says that it failed */
    const char *reported_skip;  /* why it says that the case does not apply here */
} TrialBuilder;

TrialBuilder *trial_builder_new(Arena *arena, const Settings *settings);
TrialBuilder *trial_builder_for_import(Arena *arena);
/* These two make what is not there yet. A NULL `name` is the attempt's own case. */
CaseBuilder *trial_builder_case(TrialBuilder *builder, const char *name, const Value *params,
                                Error *error); /* NULL past the limit */
SampleBuilder *trial_builder_sample(TrialBuilder *builder, CaseBuilder *owner, const char *metric);

/* `unit` may be NULL and `step` NaN. Fails where the unit cannot be converted to that of the earlier values. */
bool sample_builder_add(TrialBuilder *builder, SampleBuilder *sample, double value, const char *unit, double step,
                        Error *error);
/* True if the value just added is the first flaw that counts. The caller then describes it in `first_flaw`. */
bool sample_builder_has_new_flaw(const TrialBuilder *builder, const SampleBuilder *sample);
size_t sample_builder_count(const SampleBuilder *sample); /* of its numbers and texts */

/* Makes samples of the metrics that are new since the last call. It goes on after a failure, and gives the first. */
bool trial_builder_reduce(TrialBuilder *builder, Error *error);
bool trial_builder_has_sample(const TrialBuilder *builder, const char *metric); /* in any of its cases */
bool trial_builder_has_metric(const TrialBuilder *builder, const Metric *metric);
/* One for each of its cases. The first is of `scheduled`, and the others are of its children. */
CaseTrial *trial_builder_trials(TrialBuilder *builder, Case *scheduled);
