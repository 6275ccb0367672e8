/* What a cluster's job has found, as lines of JSON that it appends and its submitter reads. Each line is a map with
   `case` (its id and variant) and one of: `attempt`, `status`, `warning`, `planned` and `finished`. Without `case` it
   is of the job: `warning`, `facts` or, as the last, `done`. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "model/model.h"
#include "store/store.h"

Value *journal_event(Arena *arena, const Case *subject); /* an empty one; `subject` may be NULL */
/* The first entry is of the scheduled case, and the others are of its children. */
Value *journal_attempt(Arena *arena, const Entry *entries, size_t count);
/* Undoes that. Gives as many entries as `attempt` has items. */
Entry *journal_entries(Arena *arena, const Value *attempt, Case *subject);
/* The line is on the disk when this returns, since a node may be lost at any moment. */
bool journal_append(const char *path, const Value *event, Error *error);
/* Adds a journal of the trials that a stored family has. */
void journal_of_family(const Family *family, Buffer *out);
