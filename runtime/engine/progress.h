/* Counts a run's warm-ups and trials over all its devices, and estimates the time that is left. */
#pragma once
#include "engine/recorder.h"

/* It is guarded by the recorder's lock, since the listener takes one call at a time. */
typedef struct {
    Recorder *recorder;
    Progress shown; /* the last, with the current `done` and `total` */
    double shown_at;
    int64_t timed_count;
    double timed_seconds;
} ProgressMeter;

/* `usual_seconds` is what one of the subject's remaining trials is expected to take, or 0 if none has finished. */
void meter_show(ProgressMeter *meter, Progress progress, double usual_seconds);
void meter_show_again(ProgressMeter *meter);
void meter_expect(ProgressMeter *meter, int64_t count);
void meter_count_one(ProgressMeter *meter, double seconds); /* 0 seconds if it did not have to run */
void meter_count_skipped(ProgressMeter *meter, int64_t count);
