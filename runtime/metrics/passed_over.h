/* A regex such as `loss=([\d.]+)` passes over `loss=nan`, and the run would keep its earlier figures. So a line with
   such a word is tried again with a number in its place. */
#pragma once
#include "plan/settings.h"

/* The word of the line, such as `nan` or `-inf`, that the metric's regex would have taken if it were a number. Its
   start is NULL if there is none, or if the regex matches the line as it is. */
Span word_passed_over(const Settings *settings, const Metric *metric, Span line);
