#include "engine/progress.h"

#include <math.h>

#include "base/clock.h"

/* The subject's own trials go by their own pace, and all others by the mean of the run so far. */
static double estimate_seconds_left(const ProgressMeter *meter, const Progress *progress, double usual_seconds) {
    double left = (double)(progress->total - progress->done);
    double own_left = usual_seconds ? progress->count - progress->number + 1 : 0;
    double mean_seconds = meter->timed_count ? meter->timed_seconds / (double)meter->timed_count : NAN;
    return (own_left * usual_seconds + (left - own_left) * mean_seconds) / (double)meter->recorder->device_count;
}

void meter_show(ProgressMeter *meter, Progress progress, double usual_seconds) {
    pthread_mutex_lock(&meter->recorder->lock);
    progress.done = meter->shown.done;
    progress.total = meter->shown.total;
    progress.seconds_left = estimate_seconds_left(meter, &progress, usual_seconds);
    if (meter->recorder->device_count == 1) progress.device = NULL;
    meter->recorder->config->listener.progress(&progress);
    meter->shown = progress;
    meter->shown.is_new = false;
    meter->shown_at = clock_seconds();
    pthread_mutex_unlock(&meter->recorder->lock);
}

void meter_show_again(ProgressMeter *meter) {
    pthread_mutex_lock(&meter->recorder->lock);
    Progress progress = meter->shown;
    progress.seconds_left -= clock_seconds() - meter->shown_at;
    if (progress.subject) meter->recorder->config->listener.progress(&progress);
    pthread_mutex_unlock(&meter->recorder->lock);
}

void meter_expect(ProgressMeter *meter, int64_t count) {
    pthread_mutex_lock(&meter->recorder->lock);
    meter->shown.total += count;
    pthread_mutex_unlock(&meter->recorder->lock);
}

void meter_count_one(ProgressMeter *meter, double seconds) {
    pthread_mutex_lock(&meter->recorder->lock);
    meter->shown.done++;
    if (seconds > 0) meter->timed_count++;
    meter->timed_seconds += seconds;
    pthread_mutex_unlock(&meter->recorder->lock);
}

void meter_count_skipped(ProgressMeter *meter, int64_t count) {
    pthread_mutex_lock(&meter->recorder->lock);
    meter->shown.done += count;
    pthread_mutex_unlock(&meter->recorder->lock);
}
