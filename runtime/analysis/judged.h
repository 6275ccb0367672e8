/* Which metrics of an analysed tree get a verdict, and by what design. Pairs and stored runs go by the same rules. */
#pragma once
#include "model/case.h"
#include "stats/verdict.h"

typedef struct {
    const Case *owner;
    const MetricSummary *metric;
} JudgedMetric;

typedef struct {
    JudgedMetric *items;
    size_t count;
} JudgedMetrics;

/* Those that `compare.metrics` names. By default they are the benchmark's own metrics that have a direction, or else
   the method's time, or else the wall time. An instrument's readings are judged beside those, never in their place. So
   is a duet's time. */
JudgedMetrics judged_metrics(const CaseTree *tree);
bool judged_metrics_have(JudgedMetrics judged, const char *name);
/* Whether the control ought to have it too. A metric that the change adds leaves nothing out, unless the recipe names
   it or an instrument should have read it. */
bool judged_metric_is_expected(JudgedMetric judged);
/* The design for a metric that shares the chance of a false alarm among that many comparisons. */
Design judged_metric_design(JudgedMetric judged, double comparisons);
void design_make_exact(Design *design); /* for readings that have been seen to repeat on both sides */
/* Warns of the metrics that the rules speak of and that get no verdict, since a misspelt one would pass every gate. */
void warn_of_unjudged_metrics(const CaseTree *tree, JudgedMetrics judged, Value *warnings);
void warn_of_unknown_direction(const MetricSummary *metric, Value *warnings);

/* Whether the median of each metric that would be judged is known to within this fraction of itself. */
bool case_tree_is_precise(const CaseTree *tree, double precision);
