/* Saving what can still be read of a damaged store. */
#pragma once
#include "store/store.h"

typedef struct {
    Value *kept, *lost; /* lists of runs' ids; a run is kept whole or not at all */
    bool is_list_cut;   /* the table of runs is itself damaged, so further runs may be lost */
    bool is_pending_lost;
} Salvage;

/* Opens the workspace's store for reading alone, even if its end is cut off. NULL if nothing of it can be read. */
Store *store_open_damaged(const char *workspace, Error *error);
bool store_is_sound(Store *store); /* reads all of it */
/* Copies the runs, the outbox and the waiting clean-ups. It leaves scratch files in the folder of `target`.
   False only if that cannot be written. */
bool store_salvage(Store *damaged, Store *target, Salvage *salvage, Error *error);
