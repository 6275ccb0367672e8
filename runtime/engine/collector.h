/* Gathers what one attempt reports, from any source, and makes samples of it. */
#pragma once
#include "model/model.h"
#include "plan/settings.h"

/* All the values of one metric so far. */
typedef struct {
    Sample sample; /* its name, unit, direction and bounds */
    Numbers values, steps;
    Value *texts;
    bool keeps_series;      /* even one of a single value */
    const char *first_flaw; /* what is wrong with the first value past `skip` that is not finite */
    Reduction reduction;    /* a parser's choice, unless the recipe makes its own */
    bool is_finished;
} Reading;

/* The attempt's own case, or a child of it. */
typedef struct {
    const char *name; /* NULL for its own */
    const Value *params, *extra;
    Trial trial;
    Reading **readings;
    size_t reading_count;
    Value *positions;
} Group;

typedef struct {
    Arena *arena;
    const Settings *settings; /* for the declared metrics */
    bool is_of_a_trial;       /* and not of an imported file */
    Group **groups;           /* its own comes first */
    size_t group_count;
    Value *positions;
    const char *complaint; /* why the program itself says that it failed */
} Collector;

Collector *collector_new(Arena *arena, const Settings *settings); /* no settings for an import */
Group *collector_group(Collector *collector, const char *name, const Value *params);
Reading *collector_reading(Collector *collector, Group *group, const char *metric);

/* `unit` may be NULL and `step` NaN. Fails where the unit cannot be converted to that of the reading. */
bool reading_add(Collector *collector, Reading *reading, double value, const char *unit, double step, Error *error);
/* True if the value just added is the first flaw that counts; the caller then describes it in `first_flaw`. */
bool reading_is_flawed(const Collector *collector, const Reading *reading);
/* Adds a record as $TARE_METRICS has them. It is copied. */
bool collector_add_record(Collector *collector, const Value *record, Error *error);

/* Adds one repetition as a parser emits it (docs/lua.md) to a group, whatever case the finding itself names. */
bool collector_add_finding(Collector *collector, Group *group, const Value *finding, Error *error);

/* Turns the readings that are new since the last call into samples. Goes on after a failure, and gives the first. */
bool collector_reduce(Collector *collector, Error *error);
bool collector_has(const Collector *collector, const char *metric); /* as a sample, in any group */
/* The trial of each group with its case. The first is `subject`'s. */
Entry *collector_entries(Collector *collector, Case *subject);
