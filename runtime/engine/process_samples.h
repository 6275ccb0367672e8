/* From what the probe says of an attempt's timed steps to its trial's samples. */
#pragma once
#include "model/trial.h"
#include "process/probe.h"

/* Times and readings add up over the steps, and the largest peak stands. `total` starts zeroed. */
void outcome_add(Outcome *total, const Outcome *step);

void add_process_samples(Arena *arena, Trial *trial, const Outcome *total);
void add_duet_samples(Arena *arena, Trial *trial, const Outcome *total);
void add_service_sample(Arena *arena, Trial *trial, double memory);
/* Once the method has reported its time, which in a duet includes the other sides' turns. */
void drop_method_time(Trial *trial);
void warn_of_unmarked_method(const Trial *trial, const Outcome *total);
/* Adds a warning for each thing that the probe has seen which casts doubt on the figures. */
void warn_of_outcome(const Trial *trial, const Outcome *outcome);
