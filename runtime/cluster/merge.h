/* Brings what a journal says into a run. A trial that the run has already is passed over, so a journal may be read
   twice. */
#pragma once
#include "engine/worker.h"

typedef struct {
    Worker *worker;
    Names labels; /* of its tasks: each one's id with its variant */
} Merger;

Merger merger_new(Arena *arena, Worker *worker);
/* Merges the whole lines from *offset on, and moves that past them. True if `done` was among them. */
bool merge_journal(const Merger *merger, const char *path, int64_t *offset);
