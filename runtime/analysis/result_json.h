/* A result's cases as JSON, with a line for each, in memory that follows the largest tree and not the run. */
#pragma once
#include "analysis/result.h"

/* Takes a piece of the text, which never ends inside a string. False stops the writing. */
typedef bool TextSink(void *context, const Buffer *piece);

/* `trees` are the run's. The sink may use the store. If it has stopped the writing, `error` is not filled. */
bool result_write_cases(Store *store, const Result *result, ReadDepth depth, const TreeListing *trees, size_t count,
                        TextSink *sink, void *context, Error *error);
