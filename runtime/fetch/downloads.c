#include "fetch/downloads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"

enum { SIDE_BY_SIDE = 4 };

typedef struct {
    Download *downloads;
    size_t count, most_failures;
    atomic_size_t next, finished, failures;
} Queue;

static bool download(Download *job, Error *error) {
    Buffer state = {0};
    buffer_format(&state, "%s.state", job->path);
    double size = value_get_number(job->request, "size", -1);
    bool ok = http_download(job->request, job->path, state.data, job->will_verify, &job->transfer, error);
    if (ok && size >= 0 && (double)file_size(job->path) != size) {
        ok = fail_system(error, "%s has %lld bytes, but was listed with %.0f", job->name,
                         (long long)file_size(job->path), size);
        unlink(job->path);
    }
    buffer_free(&state);
    return ok;
}

static void *work(void *thing) {
    static const Error given_up = {EXIT_SYSTEM, "it was not tried, since too many other downloads had failed"};
    Queue *queue = thing;
    for (size_t position; (position = queue->next++) < queue->count; queue->finished++) {
        Download *job = &queue->downloads[position];
        Error error = given_up;
        job->is_active = true;
        bool ok = queue->failures < queue->most_failures && download(job, &error);
        if (!ok)
            job->error = queue->failures++ < queue->most_failures ? memcpy(allocate(sizeof error), &error, sizeof error)
                                                                  : &given_up;
        job->owns_error = !ok && job->error != &given_up;
        job->is_active = false;
    }
    return NULL;
}

static void show(const Queue *queue, void (*progress)(const char *, int64_t, int64_t)) {
    Buffer subject = {0};
    int64_t done = 0, total = 0;
    for (const Download *job = queue->downloads; job < queue->downloads + queue->count; job++) {
        int64_t own_done = job->transfer.done, own_total = job->transfer.total;
        done += own_done;
        total += own_total > own_done ? own_total : own_done;
        if (job->is_active) buffer_format(&subject, "%s%s", subject.length ? ", " : "", path_name(job->name));
        if (job->is_active && own_total) buffer_format(&subject, " %d%%", (int)(100 * own_done / own_total));
    }
    if (subject.length) progress(subject.data, done, total ? total : 1);
    buffer_free(&subject);
}

void downloads_run(Arena *arena, Download *downloads, size_t count, size_t most_failures,
                   void (*progress)(const char *subject, int64_t done, int64_t total)) {
    if (!count) return;
    message("tare: downloading %s%s", downloads->name,
            count > 1 ? arena_format(arena, " and %zu more", count - 1) : "");
    for (size_t i = 0; i < count; i++)
        downloads[i].transfer.total = (int64_t)value_get_number(downloads[i].request, "size", 0);
    Queue queue = {.downloads = downloads, .count = count, .most_failures = most_failures};
    pthread_t threads[SIDE_BY_SIDE];
    size_t started = 0;
    while (started < SIDE_BY_SIDE && started < count && pthread_create(&threads[started], NULL, work, &queue) == 0)
        started++;
    if (!started) work(&queue);
    for (unsigned pause = 1000; queue.finished < count; pause += pause < 100000 ? pause : 0) {
        usleep(pause);
        if (progress) show(&queue, progress);
    }
    while (started) pthread_join(threads[--started], NULL);
    for (size_t i = 0; i < count; i++)
        if (downloads[i].owns_error) arena_defer(arena, free, (void *)downloads[i].error);
}
