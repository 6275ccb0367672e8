#include "analysis/points.h"

#include <math.h>

#include "analysis/analysis.h"

typedef struct {
    const Run *run;
    KeyedPointVisitor *visit;
    void *context;
    Tally *tally; /* may be NULL */
} Deriver;

static bool derive_family(void *context, Family *family, Error *error) {
    const Deriver *deriver = context;
    family_analyse(deriver->run, family);
    if (deriver->tally) tally_add(deriver->tally, family);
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

bool points_derive(Store *store, const Run *run, KeyedPointVisitor *visit, void *context, Error *error) {
    return store_each_family(store, run, 0, READ_TRIALS, derive_family, &(Deriver){run, visit, context}, error);
}

typedef struct {
    Store *store;
    int64_t count;
} Writer;

static bool write_point(void *context, const char *key, const Point *point, Error *error) {
    Writer *writer = context;
    return store_add_point(writer->store, key, writer->count++, point, error);
}

bool points_close_import(Store *store, Run *run, Error *error) {
    Tally tally = {0};
    Deriver deriver = {run, write_point, &(Writer){store, 0}, &tally};
    bool ok =
        store_begin(store, error) && store_each_family(store, run, 0, READ_TRIALS, derive_family, &deriver, error);
    if (run->status != STATUS_INTERRUPTED || tally_status(&tally) != STATUS_OK) run->status = tally_status(&tally);
    return store_end(store, ok && store_update_run(store, run, error) && store_mark_points(store, run, error), error);
}

bool points_close_run(Store *store, const Run *run, Error *error) {
    if (!store_update_run(store, run, error)) return false;
    /* Without room for the points nothing is lost: a history then derives them. */
    Error unused;
    store_end(store,
              store_begin(store, &unused) && store_drop_points(store, run, &unused) &&
                  store_mark_points(store, run, &unused) &&
                  points_derive(store, run, write_point, &(Writer){store, 0}, &unused),
              &unused);
    return true;
}
