/* Warnings about figures that should not be trusted. docs/reference/metrics.md lists them. */
#pragma once
#include "model/case.h"
#include "model/run.h"

void warn_of_noise(Arena *arena, const Run *run, Case *member); /* its metrics must be summarised */
/* The same of one trial's series, whose first step may have held a compilation. */
void warn_of_slow_first_step(Arena *arena, Trial *trial, const Sample *sample, Reduction reduction);
