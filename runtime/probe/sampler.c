#include "probe/sampler.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "probe/tree.h"

enum { KCMP_MEMORY = 1 };
/* Sampling takes 1% of a core, half for looks and half for sums. While the tree gains processes it may take 10%. */
enum { REST_PER_WORK = 200, REST_PER_WORK_IN_GROWTH = 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static uint64_t generation; /* odd while a command is sampled */
static Sampled sampled;
static _Atomic size_t fewest_sampled;

/* The number after `label` in a file of /proc; 0 once the process is gone. */
static uint64_t read_field(pid_t id, const char *name, const char *label) {
    char text[512];
    const char *found = tree_read(id, name, text, sizeof text) ? strstr(text, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static uint64_t resident_bytes(pid_t id) { return read_field(id, "statm", " ") * (uint64_t)getpagesize(); }

static uint64_t proportional_bytes(Tree tree) {
    for (Member *member = tree.members; member < tree.members + tree.count; member++) {
        /* Between vfork and exec a child shows its parent's memory as its own. */
        bool is_borrowed = syscall(SYS_kcmp, member->id, member->parent, KCMP_MEMORY, 0, 0) == 0;
        member->bytes = is_borrowed ? 0 : read_field(member->id, "smaps_rollup", "\nPss:") * 1024;
    }
    /* A process that has ended or exec'd meanwhile has handed its share to those read after it. */
    uint64_t sum = 0;
    for (Member *member = tree.members; member < tree.members + tree.count; member++) {
        uint64_t resident = resident_bytes(member->id);
        sum += member->bytes < resident ? member->bytes : resident;
    }
    return sum;
}

/* What is cheap to know of a tree. */
typedef struct {
    uint64_t bound;    /* the resident sizes together, which the sum cannot exceed */
    uint64_t activity; /* grows as pages are gained, or copied on write */
    bool has_stopped_member;
} Look;

static Look look_at(Tree tree) {
    enum { STAT_STATE = 3, STAT_MINOR_FAULTS = 10 };
    Look look = {0};
    for (size_t i = 0; tree.count >= fewest_sampled && i < tree.count; i++) {
        uint64_t fields[STAT_MINOR_FAULTS + 1];
        if (!tree_read_stat(tree.members[i].id, fields, STAT_MINOR_FAULTS)) continue;
        look.bound += resident_bytes(tree.members[i].id);
        look.activity += fields[STAT_MINOR_FAULTS] * (uint64_t)getpagesize();
        if (fields[STAT_STATE] == 'T') look.has_stopped_member = true;
    }
    look.activity += look.bound;
    return look;
}

/* The last exact sum of a tree. */
typedef struct {
    int64_t time, cost;
    Look look;
    uint64_t bytes;
} Sum;

/* A sum costs about 6 ms a GiB, so it is taken when the budget allows, or after a second in which pages changed. */
static bool is_sum_due(const Sum *last, Look look, uint64_t peak, int64_t now) {
    bool has_changed = look.activity < last->look.activity || look.activity > last->look.activity + peak / 100;
    int64_t since = now - last->time;
    return since >= last->cost * REST_PER_WORK || (since >= SECOND * 9 / 10 && has_changed);
}

/* The tree is taken to share as much of its memory as it did at the last sum. */
static uint64_t estimate_sum(const Sum *last, Look look) {
    return (uint64_t)((double)look.bound * (double)last->bytes / ((double)last->look.bound + 1));
}

/* Hands over what has been seen, and rests. False once that command has ended. */
static bool publish_and_rest(uint64_t own_generation, Sampled seen, int64_t since, int64_t rest) {
    if (rest < 20 * MILLISECOND) rest = 20 * MILLISECOND;
    if (rest > SECOND) rest = SECOND;
    struct timespec until = {(time_t)((since + rest) / SECOND), (long)((since + rest) % SECOND)};
    pthread_mutex_lock(&lock);
    if (generation == own_generation) {
        sampled = seen;
        pthread_cond_timedwait(&changed, &lock, &until);
    }
    bool is_current = generation == own_generation;
    pthread_mutex_unlock(&lock);
    return is_current;
}

static void sample_one_command(uint64_t own_generation) {
    Sampled seen = {0};
    Sum last = {0};
    size_t most_members = 0;
    bool had_stopped_member = false;
    for (;;) {
        int64_t now = nanoseconds(CLOCK_MONOTONIC), start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        Tree tree = tree_list(getpid());
        Look look = look_at(tree);
        int64_t looked = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        if (look.has_stopped_member && had_stopped_member) seen.saw_stop = true;
        had_stopped_member = look.has_stopped_member;
        bool is_growing = tree.count >= fewest_sampled && tree.count > most_members;
        if (is_growing) most_members = tree.count;

        if (look.bound > seen.peak && (is_growing || is_sum_due(&last, look, seen.peak, now))) {
            last = (Sum){.time = now, .look = look, .bytes = proportional_bytes(tree)};
            last.cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - looked;
            if (last.bytes > seen.peak) seen.peak = last.bytes;
        } else if (estimate_sum(&last, look) > seen.unread_peak) {
            seen.unread_peak = estimate_sum(&last, look);
        }
        free(tree.members);

        int64_t rest = (looked - start) * REST_PER_WORK;
        if (is_growing) rest = (nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start) * REST_PER_WORK_IN_GROWTH;
        if (!publish_and_rest(own_generation, seen, now, rest)) return;
    }
}

static void *sample_forever(void *unused) {
    for (;;) {
        pthread_mutex_lock(&lock);
        while (generation % 2 == 0) pthread_cond_wait(&changed, &lock);
        uint64_t current = generation;
        pthread_mutex_unlock(&lock);
        sample_one_command(current);
    }
    return unused;
}

void sampler_prepare(void) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    pthread_t thread;
    if (pthread_create(&thread, NULL, sample_forever, NULL) == 0) pthread_detach(thread);
}

static Sampled advance(void) {
    pthread_mutex_lock(&lock);
    Sampled seen = sampled;
    sampled = (Sampled){0};
    generation++;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    return seen;
}

void sampler_start(bool counts_lone_process) {
    fewest_sampled = counts_lone_process ? 1 : 2;
    advance();
}

uint64_t sampler_read(void) {
    Tree tree = tree_list(getpid());
    uint64_t sum = proportional_bytes(tree);
    free(tree.members);
    return sum;
}

Sampled sampler_stop(void) { return advance(); }
