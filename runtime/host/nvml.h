/* NVIDIA's GPUs, through the driver's NVML, which is opened when it is first asked for. Safe on any thread. */
#pragma once
#include "base/error.h"
#include "base/value.h"

/* A list of maps: index, uuid, model, driver, memory (bytes), max_clock and max_memory_clock (MHz), temperature (°C).
   A fact that a card does not give is null. NULL if there is no driver. */
Value *gpus_list(Arena *arena, Error *error);

typedef struct GpuWatch GpuWatch;

/* Samples the cards with these indexes on a thread of its own, until it is finished. NULL on failure. */
GpuWatch *gpu_watch_start(const Value *indexes, Error *error);
/* Frees the watch. Gives, over all its cards: memory (peak bytes, less what others held at the start), utilization
   (mean %), energy (J), clock (mean MHz), throttled (a list of causes) and strangers (a list of process ids). */
Value *gpu_watch_finish(GpuWatch *watch, Arena *arena);
