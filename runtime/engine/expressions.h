/* The metrics that `expr` computes from a trial's others. */
#pragma once
#include "engine/harvest.h"

/* Adds all that can be computed to the collector's trials. On failure `problem` is the first of them. */
bool expressions_compute(const Harvest *harvest, Error *problem);
