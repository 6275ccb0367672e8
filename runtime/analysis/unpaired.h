/* Comparisons between stored runs that were not paired, as `tare compare` makes them. */
#pragma once
#include "analysis/findings.h"
#include "store/store.h"

typedef struct {
    const char *control, *treatment; /* the references that name the runs */
    bool fails_on_worse;             /* stands in for the cases' `fail_on` */
} UnpairedRequest;

/* `run` is the one that the request's treatment names. */
bool unpaired_compare(Store *store, Run *run, const UnpairedRequest *request, Findings *findings, Error *error);
