#include "probe/measure.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "probe/channel.h"
#include "probe/gauge.h"
#include "probe/sampler.h"
#include "probe/tree.h"

/* How often the log's size is looked at. A command that ends sooner is measured with nothing else running. */
#define TICK (20 * MILLISECOND)
/* A tick that comes this late was not held up by other work: the probe was stopped or frozen, and so was its command.
 */
#define STANDSTILL (500 * MILLISECOND)

typedef struct {
    Launch *launch;
    Frame reply;
    pid_t leader;
    bool has_ended, is_announced;
    int status;
    int64_t start, end;
    Ending ending;
    uint64_t flags;
    Usage usage;
    Gauge *gauge; /* NULL unless readings are wanted */
} Measurement;

static bool reap(Measurement *measurement) {
    int status;
    for (pid_t id; !measurement->has_ended && (id = tree_reap(&measurement->usage, &status)) > 0;) {
        if (id != measurement->leader) continue;
        measurement->end = nanoseconds(CLOCK_MONOTONIC);
        measurement->status = status;
        measurement->has_ended = true;
    }
    return measurement->has_ended;
}

static uint64_t log_bytes(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static bool has_flooded(const Launch *launch) {
    bool is_one = !strcmp(launch->output, launch->errors);
    return log_bytes(STDERR_FILENO) + (is_one ? 0 : log_bytes(STDOUT_FILENO)) > launch->max_output;
}

void measure_cut_logs(uint64_t max_output) {
    for (int log = STDOUT_FILENO; log <= STDERR_FILENO; log++)
        if (log_bytes(log) > max_output && ftruncate(log, (off_t)max_output) != 0) break;
}

static void add_started(Measurement *measurement) {
    size_t start = frame_begin(&measurement->reply, FRAME_STARTED);
    frame_add_number(&measurement->reply, (uint64_t)measurement->leader);
    frame_end(&measurement->reply, start);
}

/* Anything but a question means "stop", and so does the end of input, which the main loop then meets again. */
static bool answer_question(Measurement *measurement) {
    Frame frame = {0};
    bool is_question = channel_receive(&frame) && frame_number(&frame) == FRAME_ASK;
    free(frame.bytes);
    if (!is_question) return false;
    uint64_t sampled = measurement->is_announced ? sampler_stop().peak : 0, present = sampler_read();
    if (measurement->is_announced) sampler_start(true);
    size_t start = frame_begin(&measurement->reply, FRAME_MEMORY);
    frame_add_number(&measurement->reply, sampled > present ? sampled : present);
    frame_end(&measurement->reply, start);
    channel_send(&measurement->reply);
    return true;
}

/* Waits until then at most, and serves the gauge meanwhile. True for input from tare. */
static bool wait_until(Measurement *measurement, int64_t now, int64_t until) {
    Gauge *gauge = measurement->gauge;
    if (!gauge) return channel_wait(until - now, -1);
    int64_t next_watch = gauge->last_watch ? gauge->last_watch + WATCH_TICK : INT64_MAX;
    if (next_watch < until) until = next_watch;
    bool has_input = channel_wait(until > now ? until - now : 0, gauge->own_socket);
    /* A thread that has sent a mark, or has ended, is not one that waits. */
    gauge_take_mark(gauge, &measurement->usage);
    bool is_watch_due = gauge->last_watch && nanoseconds(CLOCK_MONOTONIC) >= gauge->last_watch + WATCH_TICK;
    if (is_watch_due && !reap(measurement)) gauge_watch_threads(gauge);
    return has_input;
}

static Ending await_leader(Measurement *measurement) {
    const Launch *launch = measurement->launch;
    int64_t deadline = launch->timeout ? measurement->start + launch->timeout : INT64_MAX;
    int64_t now = measurement->start, tick = now + TICK;
    while (!reap(measurement)) {
        if (now >= deadline) return ENDED_BY_TIMEOUT;
        if (now >= tick) {
            if (has_flooded(launch)) return ENDED_BY_FLOOD;
            if (!measurement->is_announced) {
                measurement->is_announced = true;
                add_started(measurement);
                channel_send(&measurement->reply);
                sampler_start(launch->flags & RUN_AS_SERVICE);
            }
            tick = now + TICK;
        }
        bool has_input = wait_until(measurement, now, tick < deadline ? tick : deadline);
        bool has_ended = reap(measurement);
        if (nanoseconds(CLOCK_MONOTONIC) - now > STANDSTILL) measurement->flags |= DONE_PAUSED;
        if (has_ended) break;
        if (has_input && !answer_question(measurement)) return ENDED_BY_CANCEL;
        channel_forget_children();
        now = nanoseconds(CLOCK_MONOTONIC);
    }
    return ENDED_BY_ITSELF;
}

/* Stops this command alone: what earlier hooks started must live until their teardown. */
static void stop_leader(Measurement *measurement) {
    bool keeps_tree = measurement->launch->flags & RUN_KEEP_TREE;
    pid_t root = keeps_tree ? measurement->leader : getpid();
    int64_t start = nanoseconds(CLOCK_MONOTONIC), waited = 0;
    int64_t grace = measurement->ending == ENDED_BY_FLOOD ? 0 : GRACE;
    if (grace) tree_signal(root, SIGTERM);
    if (grace && keeps_tree) kill(measurement->leader, SIGTERM);
    /* A shell dies at once, while the program under it may still be saving its state. */
    while (waited < grace && (!reap(measurement) || kill(-measurement->leader, 0) == 0) &&
           !has_flooded(measurement->launch)) {
        while (measurement->has_ended && tree_reap(&measurement->usage, NULL) > 0) continue;
        sleep_for(MILLISECOND);
        waited = nanoseconds(CLOCK_MONOTONIC) - start;
    }
    if (!measurement->has_ended) tree_signal(root, SIGKILL);
    kill(-measurement->leader, SIGKILL);
    while (!reap(measurement) && nanoseconds(CLOCK_MONOTONIC) - start < waited + GRACE / 4) sleep_for(MILLISECOND);
    if (!measurement->has_ended) measurement->end = nanoseconds(CLOCK_MONOTONIC);
}

/* `echo > /dev/stderr` opens the log afresh and empties it. The kernel tells of that only through inotify. */
static int log_watcher(void) {
    static int watcher = -1;
    if (watcher < 0) watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    return watcher;
}

static bool logs_were_reopened(const int watches[2]) {
    _Alignas(struct inotify_event) char events[512];
    bool reopened = false;
    for (int i = 0; i < 2; i++) inotify_rm_watch(log_watcher(), watches[i]);
    for (ssize_t length; (length = read(log_watcher(), events, sizeof events)) > 0;)
        for (struct inotify_event *event = (void *)events; (char *)event < events + length; event++)
            reopened |= event->mask & IN_CLOSE_WRITE;
    return reopened;
}

/* Programs rarely check their own printing, so a log on a full disk is cut short in silence. */
static void check_log(Measurement *measurement) {
    Launch *launch = measurement->launch;
    struct statvfs disk;
    if (has_flooded(launch)) {
        measurement->ending = ENDED_BY_FLOOD;
        measure_cut_logs(launch->max_output);
    } else if (!(launch->flags & RUN_KEEP_TREE) && fstatvfs(STDERR_FILENO, &disk) == 0 && disk.f_blocks &&
               !(geteuid() ? disk.f_bavail : disk.f_bfree)) {
        measurement->ending = ENDED_BY_ERROR;
        snprintf(launch->message, sizeof launch->message, "the disk that holds %s is full", launch->errors);
    }
}

static int64_t time_suspended(void) { return nanoseconds(CLOCK_BOOTTIME) - nanoseconds(CLOCK_MONOTONIC); }

/* Such a helper has no work of its own, and ends a moment after the program that it serves. */
static bool is_helper(pid_t id, const char *name) {
    /* With its own process ids, bubblewrap leaves a process that only waits for the others. */
    if (!strcmp(name, "bwrap")) return true;
    char words[512] = {0};
    tree_read(id, "cmdline", words, sizeof words);
    for (const char *word = words; word < words + sizeof words && *word; word += strlen(word) + 1)
        if (strstr(word, ".resource_tracker import main") || strstr(word, "multiprocessing.forkserver import main"))
            return true;
    return false;
}

static bool is_exiting(pid_t id) {
    enum { STAT_FLAGS = 9, STAT_THREADS = 20, FLAG_EXITING = 4 };
    uint64_t fields[STAT_THREADS + 1];
    if (!tree_read_stat(id, fields, STAT_THREADS)) return true;
    return fields[STAT_FLAGS] & FLAG_EXITING && fields[STAT_THREADS] <= 1;
}

/* What a command leaves behind may still have been doing its work, so tare is told of it. */
static void end_tree(Measurement *measurement) {
    if (tree_is_empty(&measurement->usage)) return;
    Tree tree = tree_list(getpid());
    for (size_t i = 0; measurement->ending == ENDED_BY_ITSELF && i < tree.count; i++) {
        pid_t id = tree.members[i].id;
        char name[32];
        if (!tree_read(id, "comm", name, sizeof name)) continue;
        name[strcspn(name, "\n")] = '\0';
        /* A helper that is exiting has no command line any more, so the order of these two matters. */
        if (is_helper(id, name) || is_exiting(id)) continue;
        measurement->flags |= DONE_LEFT_RUNNING;
        snprintf(measurement->launch->message, sizeof measurement->launch->message, "%s", name);
        break;
    }
    free(tree.members);
    if (!tree_end(0, &measurement->usage)) measurement->flags |= DONE_SURVIVORS;
}

static void take_sampled(Measurement *measurement, Sampled sampled) {
    enum { NOTABLE_BYTES = 16 << 20 };
    Usage *usage = &measurement->usage;
    if (sampled.peak > usage->peak) {
        usage->peak = sampled.peak;
        measurement->flags |= DONE_TREE_MEMORY;
    }
    if (sampled.unread_peak > usage->peak + usage->peak / 4 + NOTABLE_BYTES) measurement->flags |= DONE_SPARSE_MEMORY;
    if (sampled.saw_stop || usage->has_stopped_child) measurement->flags |= DONE_PAUSED;
}

static void run(Measurement *measurement) {
    Launch *launch = measurement->launch;
    bool is_watched = launch->flags & RUN_WATCH_LOG;
    int watches[2];
    for (int i = 0; is_watched && i < 2; i++)
        watches[i] = inotify_add_watch(log_watcher(), i ? launch->errors : launch->output, IN_CLOSE_WRITE);
    int64_t suspended = time_suspended();
    channel_forget_children();

    measurement->start = nanoseconds(CLOCK_MONOTONIC);
    measurement->leader = launch_start(launch, &measurement->ending);
    if (measurement->leader > 0) measurement->ending = await_leader(measurement);

    if (measurement->leader > 0) {
        Sampled sampled = measurement->is_announced ? sampler_stop() : (Sampled){0};
        if (!measurement->is_announced) add_started(measurement);
        if (!measurement->has_ended) stop_leader(measurement);
        if (launch->flags & RUN_KEEP_TREE) measurement->flags |= tree_is_empty(&(Usage){0}) ? 0 : DONE_LEFT_RUNNING;
        else end_tree(measurement);
        take_sampled(measurement, sampled);
        if (time_suspended() - suspended > SECOND) measurement->flags |= DONE_SUSPENDED;
        check_log(measurement);
    }
    if (is_watched && logs_were_reopened(watches)) measurement->flags |= DONE_LOG_REOPENED;
}

void measure(Launch *launch) {
    Measurement measurement = {.launch = launch};
    Gauge gauge;
    if (launch->flags & (RUN_IN_DUET | RUN_WITH_COUNTERS) && gauge_open(&gauge, launch->flags)) {
        measurement.gauge = &gauge;
        launch->own_setting = gauge.setting;
    }
    if (launch_prepare(launch, &measurement.ending)) run(&measurement);
    if (measurement.gauge && gauge_has_method(&gauge)) measurement.flags |= DONE_METHOD;

    Frame *reply = &measurement.reply;
    size_t start = frame_begin(reply, FRAME_DONE);
    frame_add_number(reply, measurement.ending);
    frame_add_number(reply, WIFEXITED(measurement.status) ? (uint64_t)WEXITSTATUS(measurement.status) : 0);
    frame_add_number(reply, WIFSIGNALED(measurement.status) ? (uint64_t)WTERMSIG(measurement.status) : 0);
    frame_add_number(reply, measurement.flags);
    frame_add_number(reply, measurement.end ? (uint64_t)(measurement.end - measurement.start) : 0);
    frame_add_number(reply, (uint64_t)measurement.usage.user);
    frame_add_number(reply, (uint64_t)measurement.usage.system);
    frame_add_number(reply, measurement.usage.peak);
    frame_add_text(reply, launch->message);
    if (measurement.gauge) gauge_finish(&gauge, &measurement.usage, reply);
    frame_end(reply, start);
    channel_send(reply);
}
