#include "profile/formats.h"

#include "base/text.h"

const char *const PROFILE_FORMATS[] = {"folded", "chrome", "pprof", "nsys", "perf-script", "callgrind", NULL};
/* In the same order. */
static bool (*const READERS[])(Stacks *, Input *, Error *) = {read_folded, read_chrome, read_pprof, read_nsys,
                                                              read_perf_script};

static bool read_file(Stacks *stacks, size_t format, CallGraph *graph, Part file, Error *error) {
    Input *input = input_open(file, error);
    if (!input) return false;
    bool ok = format < COUNT_OF(READERS) ? READERS[format](stacks, input, error) : read_callgrind(graph, input, error);
    input_close(input);
    return ok;
}

bool profile_read_trial(Stacks *stacks, const char *format, const Part *files, size_t count, const char *unit,
                        Error *error) {
    int position = text_index(format, PROFILE_FORMATS);
    if (position < 0) return fail_input(error, "\"%s\" is no format of profile", format ? format : "");
    const char *earlier_unit = stacks->unit;
    stacks->unit = arena_text(stacks->arena, unit ? unit : "samples");
    stacks_begin_trial(stacks);

    Arena *scratch = arena_new();
    CallGraph *graph = (size_t)position == COUNT_OF(READERS) ? call_graph_new(scratch, stacks) : NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) ok = read_file(stacks, (size_t)position, graph, files[i], error);
    if (ok && graph) call_graph_add_stacks(graph);
    arena_free(scratch);

    if (stacks->is_over_limit) return fail_input(error, "it is past the limit of 300,000 distinct stacks or functions");
    if (ok && earlier_unit && !text_equal(earlier_unit, stacks->unit))
        return fail_input(error, "it is in %s, and an earlier trial's was in %s", stacks->unit, earlier_unit);
    return ok;
}
