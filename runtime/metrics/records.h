/* A record is a map that says something of one metric. Programs, instruments and parsers all report in records, and
   these functions add them to a trial. Nothing is borrowed from a record. */
#pragma once
#include "metrics/builder.h"

/* One line of $TARE_METRICS. */
bool records_add_reported(TrialBuilder *builder, const Value *record, Error *error);
/* A list of the same from instruments. Add them last: where the benchmark has a metric of the same name, that wins. */
bool records_add_readings(TrialBuilder *builder, const Value *records, Error *error);
/* One repetition as a parser emits it (docs/reference/lua.md). It goes to `owner`, whatever case it names. */
bool records_add_repetition(TrialBuilder *builder, CaseBuilder *owner, const Value *repetition, Error *error);
