#include "analysis/points.h"

#include <math.h>

#include "analysis/analysis.h"

typedef struct {
    const Run *run;
    KeyedPointVisitor *visit;
    void *context;
} Deriver;

static bool derive_analysed(void *context, Family *family, Error *error) {
    const Deriver *deriver = context;
    for (Case *subject = family->cases; subject < family->cases + family->count; subject++) {
        const char *key = case_key(family->arena, subject);
        for (size_t i = 0; i < subject->metrics->length; i++) {
            const Value *metric = value_at(subject->metrics, i);
            double value = value_get_number(metric, "median", summary_centre(metric));
            Point point = {deriver->run->row,
                           subject->device,
                           subject->variant,
                           value_key_at(subject->metrics, i)->text,
                           value_get_text(metric, "unit"),
                           value_get_text(metric, "better"),
                           value};
            if (isfinite(value) && !deriver->visit(deriver->context, key, &point, error)) return false;
        }
    }
    return true;
}

static bool derive_family(void *context, Family *family, Error *error) {
    family_analyse(((const Deriver *)context)->run, family);
    return derive_analysed(context, family, error);
}

bool points_derive(Store *store, const Run *run, KeyedPointVisitor *visit, void *context, Error *error) {
    return store_each_family(store, run, 0, READ_TRIALS, derive_family, &(Deriver){run, visit, context}, error);
}

typedef struct {
    Store *store;
    int64_t count;
    bool ok;
} Writer;

/* Without room for the points nothing is lost: a history then derives them. */
static bool write_point(void *context, const char *key, const Point *point, Error *error) {
    (void)error;
    Writer *writer = context;
    writer->ok = writer->ok && store_add_point(writer->store, key, writer->count++, point, &(Error){0});
    return true;
}

bool points_tally_run(Store *store, Run *run, Tally *tally, Error *error) {
    Error unused;
    Writer writer = {store, 0, store_begin(store, &unused) && store_drop_points(store, run, &unused)};
    bool ok = run_tally(store, run, tally, derive_analysed, &(Deriver){run, write_point, &writer}, error);
    run->has_points = store_end(store, ok && writer.ok, &unused);
    return ok;
}

bool points_close_run(Store *store, const Run *run, Error *error) {
    return store_update_run(store, run, error) && (!run->has_points || store_mark_points(store, run, error));
}
