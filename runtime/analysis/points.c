#include "analysis/points.h"

#include "analysis/baseline.h"
#include "analysis/cases.h"

typedef struct {
    const Run *run;
    KeyedPointVisitor *visit;
    void *context;
} PointReader;

typedef struct {
    Store *store;
    int64_t count;
    bool ok;
} PointWriter;

static bool visit_points(void *context, CaseTree *analysed, Error *error) {
    (void)error;
    const PointReader *reader = context;
    for (const Case *member = analysed->cases; member < analysed->cases + analysed->count; member++) {
        const char *key = case_own_key(analysed->arena, member);
        if (status_is_bad(member->status)) {
            Point mark = {reader->run->row, member->device, member->variant, .metric = "", .failure = member->status};
            reader->visit(reader->context, key, &mark);
        }
        for (size_t i = 0; i < member->metrics.count; i++) {
            const MetricSummary *metric = &member->metrics.items[i];
            if (!metric_has_number(metric)) continue;
            Point point = {.run_row = reader->run->row,
                           .device = member->device,
                           .variant = member->variant,
                           .metric = metric->name,
                           .unit = metric->unit,
                           .better = metric->better,
                           .value = metric_median(metric),
                           .basis = metric->basis};
            reader->visit(reader->context, key, &point);
        }
    }
    return true;
}

static bool analyse_and_visit_points(void *context, CaseTree *tree, Error *error) {
    const PointReader *reader = context;
    case_tree_analyse(reader->run, tree);
    return visit_points(context, tree, error);
}

bool points_derive(Store *store, const Run *run, KeyedPointVisitor *visit, void *context, Error *error) {
    PointReader reader = {run, visit, context};
    return store_each_case_tree(store, run, READ_TRIALS, analyse_and_visit_points, &reader, error);
}

/* If there is no room for the points, nothing is lost, since a history then derives them. */
static void write_point(void *context, const char *key, const Point *point) {
    PointWriter *writer = context;
    Error unused;
    if (writer->ok) writer->ok = store_add_point(writer->store, key, writer->count++, point, &unused);
}

/* Other runs wait to store their trials until this gives up the write lock. */
static void commit_points(void *context, bool is_whole) {
    PointWriter *writer = ((const PointReader *)context)->context;
    Error unused;
    writer->ok = store_end(writer->store, is_whole && writer->ok, &unused);
}

/* A list of runs must not show a failed gate as `ok`, and working out every run's gate again would take too long. */
static void note_gate(Arena *arena, Run *run, const Gate *gate) {
    if (gate->status == GATE_FAILED) value_put_text(run->environment, "gate", "failed");
    else run->environment = value_without(arena, run->environment, "gate");
}

bool run_close(Store *store, Run *run, ResultOptions options, Arena *arena, Result *result, Error *error) {
    Error unused;
    PointWriter writer = {.store = store};
    writer.ok = store_begin(store, &unused) && store_drop_points(store, run, &unused);
    PointReader reader = {run, write_point, &writer};
    options.visit = visit_points;
    options.end_visits = commit_points;
    options.context = &reader;
    bool is_built = result_build(store, run, &options, arena, result, error);

    run->status = result->run.status;
    note_gate(arena, run, &result->gate);
    if (options.purpose == RESULT_OF_RUN) baseline_note_gate(run, gate_has_breach(&result->gate));
    result->run.environment = run->environment;
    if (!store_update_run(store, run, error)) return false;
    if (writer.ok && !store_mark_points(store, run, error)) return false;
    return store_is_present(store, error) && is_built;
}
