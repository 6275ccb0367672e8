/* An attempt whose trials have all passed and hold nothing but numbers, as one frame of a backlog. JSON would take as
   long to read back as storing the attempt does. A stored backlog must stay readable, so fields may only be appended.
 */
#pragma once
#include "model/case.h"

bool attempt_is_plain(const CaseTrial *trials, size_t count);
/* Cases are counted from `first_row`, since a copy of the run in another store has all their rows shifted. */
void attempt_record_write(Buffer *out, const CaseTrial *trials, size_t count, int64_t first_row, const char *log);
/* Reads the record at *offset, and moves past it. The cases have only their rows, and the trials borrow from `records`.
   Gives their number, which is 0 at the end, or where the record is not whole. */
size_t attempt_record_read(const Buffer *records, size_t *offset, int64_t first_row, Arena *arena, CaseTrial **trials);
