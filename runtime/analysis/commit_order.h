/* What a history asks of the recipe's repository: the order of its runs' commits, and the commits between two. */
#pragma once
#include "model/run.h"

typedef enum {
    ORDER_AS_FITS, /* by commits where one was run after a descendant of its own, and otherwise by time */
    ORDER_BY_TIME,
    ORDER_BY_COMMITS,
} RunOrder;

/* The runs come in the order of time. Those of each name are put in order among their own places. */
void order_runs(Run *runs, size_t count, RunOrder order);
/* Maps of `commit` and `subject`, the newest first, for those that `to` has and `from` lacks; at most `limit` of them.
   NULL if git cannot tell. */
const Value *commits_between(Arena *arena, const Run *from, const Run *to, size_t limit);
