/* The metrics that `expr` computes from a trial's others. */
#pragma once
#include "metrics/builder.h"
#include "metrics/extensions.h"

typedef struct {
    TrialBuilder *builder; /* whose other metrics are reduced */
    const Scope *scope;
    const MetricExtensions *lua;
    Interpreter *interpreter;
} Calculator;

/* Adds all that can be computed to the builder's trials. On failure `problem` tells of the first that could not be. */
bool expressions_compute(const Calculator *calculator, Error *problem);
