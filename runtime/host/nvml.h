/* NVIDIA's GPUs, through the driver's NVML, which is opened when it is first asked for. Safe on any thread. */
#pragma once
#include "base/error.h"
#include "base/value.h"

/* A list of maps: index, uuid, model, driver, memory (bytes), max_clock and max_memory_clock (MHz), temperature (°C).
   A card that MIG has split also has `instances`, each with index, uuid, model, memory, gpu_instance and
   compute_instance. A fact that a card does not give is null. NULL if there is no driver. */
Value *gpus_list(Arena *arena, Error *error);

typedef struct GpuWatch GpuWatch;

/* Samples cards on a thread of its own, until it is finished. Each of `names` is the index of a card, or the UUID of a
   MIG instance. NULL on failure. */
GpuWatch *gpu_watch_start(const Value *names, Error *error);
/* Frees the watch. Gives its seconds and, over all its cards: memory (peak bytes, less what others held at the start),
   utilization (mean %), energy (J), clock (mean MHz), throttled (a list of causes) and strangers (a list of process
   ids). The caller must judge whether the watch was long enough for a reading. */
Value *gpu_watch_finish(GpuWatch *watch, Arena *arena);
