/* The objects of one long list in a JSON file, one at a time, so that memory follows the largest of them. */
#pragma once
#include "base/value.h"
#include "scan/input.h"

typedef bool ItemVisitor(void *context, const Value *item, Error *error); /* the item lasts for the visit */

/* The list is the file itself, or else its member `key`. A file that is only a list may lack its closing bracket. */
bool json_each_item(Input *input, const char *key, ItemVisitor *visit, void *context, Error *error);
