/* Changes what cases are called, and which line of history they belong to. */
#pragma once
#include "store/store.h"

/* Stores the id and the parameters that the case has now. Its run must have no points yet. */
bool store_rename_case(Store *store, const Case *subject, Error *error);

/* The cases that earlier imports of the run's name have stored with this method and no class. Only their row, key,
   parameters and extra are filled in. */
bool store_earlier_namesakes(Store *store, const Run *run, const char *method, Arena *arena, Case **cases,
                             size_t *count, Error *error);
/* Moves a case to the history of another key, unless its run has a case there. Its id and parameters stay. */
bool store_move_history(Store *store, const Case *earlier, const char *key, Error *error);

/* Whether the run has just one case, which an import has called after its file. */
bool store_is_lone_log(Store *store, const Run *run, bool *is_lone_log, Error *error);
