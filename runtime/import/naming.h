/* The final names of an import's cases, which are settled once all its files are read, so their order cannot matter. */
#pragma once
#include "import/cases.h"

/* Cases that share a name get the settings that differ among them as parameters. Where a name is not the one that
   earlier imports gave the same benchmark, their cases join its history. */
bool import_settle_names(Store *store, const Run *run, KnownCases *known, Error *error);
