/* Reads the store across runs, one case key at a time, and only as much as a history needs. */
#pragma once
#include "store/store.h"

/* Moves *key, which starts as "", to the next case key, or to NULL after the last. `named` gets the id, class,
   method and parameters of the last case stored with it, and as its `parent` the key of that one's parent. */
bool store_next_key(Store *store, Arena *arena, const char **key, Case *named, Error *error);

/* The figure that stands for one metric of one case in one run, or else the mark of a case that did not pass. */
typedef struct {
    int64_t run_row;
    const char *device, *variant, *metric, *unit;
    Better better;
    double value;
    const char *basis; /* as its metric's */
    Status failure;    /* only of a mark, which has no metric */
} Point;

bool store_drop_points(Store *store, const Run *run, Error *error);
bool store_mark_points(Store *store, const Run *run, Error *error); /* as all there, until the run is next updated */
bool store_add_point(Store *store, const char *key, int64_t position, const Point *point, Error *error);

typedef void PointVisitor(void *context, Point point); /* its texts last for the visit */
bool store_each_point(Store *store, const char *key, PointVisitor *visit, void *context, Error *error);
