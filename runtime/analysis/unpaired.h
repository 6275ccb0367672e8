/* Comparisons between stored runs that were not paired, as `tare compare` makes them. */
#pragma once
#include "analysis/findings.h"
#include "store/store.h"

typedef struct {
    const char *control, *treatment;           /* the references that name the runs */
    const char *control_name, *treatment_name; /* for reports; NULL to go by the references */
    const Value *overrides;                    /* keys of `compare` that take the place of the cases' own, or NULL */
    const Value *patterns;                     /* a list, which chooses the cases unless it is empty */
} UnpairedRequest;

/* `run` is the one that the request's treatment names. */
bool unpaired_compare(Store *store, Run *run, const UnpairedRequest *request, Findings *findings, Error *error);
