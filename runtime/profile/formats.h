/* Reads the files of profilers. docs/reference/profiles.md describes the formats. */
#pragma once
#include "profile/stacks.h"
#include "scan/input.h"

extern const char *const PROFILE_FORMATS[]; /* ends in NULL */

/* Adds the files together as one more trial. `unit`, if it is not NULL, is that of a format that names none.
   After a failure the stacks are of no use. */
bool profile_read_trial(Stacks *stacks, const char *format, const Part *files, size_t count, const char *unit,
                        Error *error);

/* The readers behind it. All but callgrind's are called once for each file. */
bool read_folded(Stacks *stacks, Input *input, Error *error);
bool read_perf_script(Stacks *stacks, Input *input, Error *error);
bool read_chrome(Stacks *stacks, Input *input, Error *error);
bool read_pprof(Stacks *stacks, Input *input, Error *error);
bool read_nsys(Stacks *stacks, Input *input, Error *error);

/* Callgrind's files hold calls and no stacks, so the stacks are made up from the calls of all the files. */
typedef struct CallGraph CallGraph;
CallGraph *call_graph_new(Arena *arena, Stacks *stacks);
bool read_callgrind(CallGraph *graph, Input *input, Error *error);
void call_graph_add_stacks(CallGraph *graph);
