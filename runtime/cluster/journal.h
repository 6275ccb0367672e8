/* What a cluster's job has found, as lines of JSON that it appends and its submitter reads. Each line is a map with
   `case` (its id and variant) and one of: `attempt`, `status`, `warning`, `planned` and `finished`. Without `case` it
   is of the job: `warning`, `facts` or, as the last, `done`. */
#pragma once
#include "engine/recorder.h"

/* The line is on the disk when these return, since a node may be lost at any moment. */
bool journal_append(const char *path, const Change *change, Error *error);
bool journal_append_done(const char *path, Error *error);
/* Adds the lines that would bring a case to where its stored tree is. */
void journal_of_case_tree(const CaseTree *tree, Buffer *out);

const char *journal_line_case(const Value *line); /* the label of its case, or NULL */
bool journal_line_is_done(const Value *line);
/* Reads a line about `target`, or about the job and its `device`. False if the line tells of no change. */
bool change_from_value(Arena *arena, const Value *line, Case *target, const char *device, Change *change);
