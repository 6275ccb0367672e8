/* Brings the machine to where a plan can run: its data, its repositories and its build. */
#pragma once
#include "engine/config.h"

typedef struct {
    Arena *arena; /* what was fetched is in use until it is freed */
    Plan *plan;   /* gains the paths of its resources */
    Run *run;     /* gains digests, commits and times; those that it has already are what must be fetched */
    EngineExtensions lua;
    void (*progress)(const Progress *progress);
    bool is_offline;
    bool rebuilds;         /* the kept builds of revisions are dropped */
    bool is_for_discovery; /* only what the plan's waiting classes need */
} Provision;

bool provision(const Provision *work, Error *error);
