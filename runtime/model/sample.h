/* A sample is what one trial measured of one metric. Like all of the model's structs it owns nothing: its contents
   live in the arena of whoever filled it. An absent text or value is NULL, and an absent number is NaN. */
#pragma once
#include "base/value.h"

typedef enum { BETTER_UNKNOWN, BETTER_LOWER, BETTER_HIGHER } Better;

/* Who took the measurement. It decides which metrics get a verdict when the recipe names none. */
typedef enum {
    ORIGIN_UNKNOWN,    /* the file or the store that it came from does not say */
    ORIGIN_PROCESS,    /* the probe, which measures whole processes */
    ORIGIN_METHOD,     /* the clock around the call of a Lua or Python method */
    ORIGIN_BENCHMARK,  /* the benchmark, which printed or reported it */
    ORIGIN_INSTRUMENT, /* an instrument around the attempt, such as a power meter */
} Origin;

typedef struct {
    const char *metric, *unit;
    Better better;
    Origin origin;
    double value;
    const char *text;
    const Value *summary; /* figures that another tool gave in place of values */
    const char *basis;    /* how the value was found, where there are several ways */
    bool is_exact;        /* its instrument has seen it repeat, so it holds for every trial */
    bool is_not_finite;   /* some value of its series is not, even if `value` is */
    double min, max;      /* a check that came with the sample */
    const double *series, *steps;
    size_t series_count; /* and of steps, if there are any */
} Sample;

#define WALL_TIME "wall_time"
#define USER_TIME "user_time"
#define SYSTEM_TIME "system_time"
#define PEAK_MEMORY "peak_memory"
#define SERVICE_MEMORY "service_memory"
#define METHOD_TIME "method_time"
#define SEARCH_BEST "best"          /* the one metric of a search's own case */
#define INSTRUCTIONS "instructions" /* the metric, and its instrument */
#define DUET_TIME "duet_time"
#define DUET_WAITING "duet_waiting" /* as a percentage of the time that the side would take by itself */
#define DUET_KERNEL "duet_kernel"   /* the percentage of its tree's CPU time that was the kernel's */
#define DUET_THREADS "duet_threads" /* the mean number that could run, while any could */

const char *better_name(Better better);    /* NULL for BETTER_UNKNOWN */
Better better_from_name(const char *name); /* any word but "higher" means lower */
const char *origin_name(Origin origin);    /* NULL for ORIGIN_UNKNOWN */
Origin origin_from_name(const char *name);

/* The probe's four metrics and the method's time keep their meaning whoever reports them. Any other name is free. */
Origin origin_of_metric(const char *metric);
/* Whether a rule for `name` applies to the metric. A duet's time stands in for the times that a duet does not have. */
bool metric_answers_to(const char *metric, const char *name);
const char *process_metric_unit(const char *metric); /* NULL unless it is one of the probe's four */

Sample sample_new(const char *metric, const char *unit, Better better, Origin origin, double value);
/* Converts its value, series, bounds and summary. False, with nothing changed, if the units are of unlike things. */
bool sample_convert(Arena *arena, Sample *sample, const char *unit);

/* Of the figures that another tool gave: the one that stands for them, or NaN; and a copy in another unit. */
double summary_centre(const Value *summary);
const Value *summary_convert(Arena *arena, const Value *summary, const char *from, const char *to);

/* What all of a metric's samples are taken to have, unless one says otherwise. */
typedef struct {
    const char *unit;
    Better better;
    Origin origin;
} SampleDefaults;

/* The shape of docs/reference/results.md. The unit, direction and origin are left out where they are those of
 * `defaults`. */
Value *sample_to_value(Arena *arena, const Sample *sample, SampleDefaults defaults);
/* Reads one that was written without defaults. The sample borrows from `encoded`. */
Sample sample_from_value(Arena *arena, const char *metric, const Value *encoded);
