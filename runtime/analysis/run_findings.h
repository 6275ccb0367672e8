/* Turns the tested metrics of stored runs into comparisons, and all that got no verdict into gaps. */
#pragma once
#include "analysis/run_comparison.h"

void run_comparison_add_findings(const RunComparison *comparison);
