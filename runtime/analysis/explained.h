/* How much of the timed trials a case's profile can speak for. */
#pragma once
#include "model/case.h"

#define UNEXPLAINED_ROW "[kernel and waiting]"

/* In seconds, for each timed trial that passed. Either has no values where the trials or the profiler do not tell. */
typedef struct {
    MetricSummary explained;   /* what the profile's samples add up to when no profiler disturbs them */
    MetricSummary unexplained; /* what no sample would see */
} TimeSplit;

TimeSplit split_timed_trials(Arena *arena, const Case *analysed);
