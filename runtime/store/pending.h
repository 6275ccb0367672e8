/* Work that must outlive a killed tare: uploads that no server has accepted yet, and clean-ups. An entry is claimed by
   the store that adds or takes it, until that is closed, so no two processes work on the same one. */
#pragma once
#include "store/store.h"

/* `kind` is "upload" or "cleanup", `about` is a map, and `payload` is a text or NULL. Claims the entry. */
bool store_add_pending(Store *store, const char *kind, const char *run_id, const Value *about, const Value *payload,
                       int64_t *row, Error *error);
/* Adds maps of `row`, `kind`, `run`, `about` and `is_claimed` (by another store), the oldest first. */
bool store_list_pending(Store *store, Value *entries, Error *error);
/* Claims an entry. *payload is NULL if it is gone or another has claimed it. */
bool store_take_pending(Store *store, int64_t row, Arena *arena, const Value **payload, Error *error);
bool store_remove_pending(Store *store, int64_t row, Error *error);
