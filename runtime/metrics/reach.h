/* A metric with `reach`: the first step at which a series is inside a bound, or another series at that step. */
#pragma once
#include "metrics/builder.h"

/* Once the series are reduced. It goes on after a failure, and gives the first. */
bool reach_compute(TrialBuilder *builder, Error *error);
