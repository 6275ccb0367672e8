#include "store/history.h"

#include "store/internal.h"

/* Two seeks in the index, where DISTINCT would pass over every case of every run. */
bool store_next_key(Store *store, Arena *arena, const char **key, Case *named, Error *error) {
    Query query =
        query_start(store, "SELECT key, id, class, method, params, (SELECT key FROM \"case\" WHERE row = c.parent)"
                           " FROM \"case\" c"
                           " WHERE key = (SELECT min(key) FROM \"case\" WHERE key > ?)"
                           " ORDER BY row DESC LIMIT 1");
    bind_text(&query, *key);
    *key = query_next(&query) ? column_text(&query, arena) : NULL;
    if (*key) {
        named->id = column_text(&query, arena);
        named->class_name = column_text(&query, arena);
        named->method = column_text(&query, arena);
        named->params = column_json(&query, arena, VALUE_MAP);
        named->parent = column_text(&query, arena);
    }
    return query_finish(&query, error);
}

bool store_add_point(Store *store, const char *key, int64_t position, const Point *point, Error *error) {
    Query query = query_start(store, INSERT_POINT);
    bind_text(&query, key);
    bind_integer(&query, point->run_row);
    bind_integer(&query, position);
    const char *texts[] = {point->device, point->variant, point->metric, point->unit, better_name(point->better)};
    for (size_t i = 0; i < COUNT_OF(texts); i++) bind_text(&query, texts[i]);
    bind_number(&query, point->value);
    bind_text(&query, point->basis);
    bind_text(&query, status_name(point->failure));
    return query_run(&query, error);
}

bool store_drop_points(Store *store, const Run *run, Error *error) {
    Query old =
        query_start(store, "DELETE FROM point WHERE run = ?1 AND key IN (SELECT key FROM \"case\" WHERE run = ?1)");
    bind_integer(&old, run->row);
    return query_run(&old, error);
}

bool store_mark_points(Store *store, const Run *run, Error *error) {
    Query mark = query_start(store, "UPDATE run SET has_points = 1 WHERE row = ?");
    bind_integer(&mark, run->row);
    return query_run(&mark, error);
}

bool store_each_point(Store *store, const char *key, PointVisitor *visit, void *context, Error *error) {
    Query query = query_start(
        store, "SELECT run, device, variant, metric, unit, better, value, basis, failure FROM point WHERE key = ?");
    bind_text(&query, key);
    while (query_next(&query)) {
        Point point = {.run_row = column_integer(&query, 0)};
        const char **texts[] = {&point.device, &point.variant, &point.metric, &point.unit};
        for (size_t i = 0; i < COUNT_OF(texts); i++) *texts[i] = column_borrowed(&query);
        point.better = better_from_name(column_borrowed(&query));
        point.value = column_number(&query);
        point.basis = column_borrowed(&query);
        point.failure = status_from_name(column_borrowed(&query));
        visit(context, point);
    }
    return query_finish(&query, error);
}
