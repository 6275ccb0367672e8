/* Warnings about figures that should not be trusted. docs/metrics.md lists them. */
#pragma once
#include "model/case.h"
#include "model/run.h"

void warn_of_noise(Arena *arena, const Run *run, Case *member); /* its metrics must be summarised */
