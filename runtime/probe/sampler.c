#include "probe/sampler.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "probe/tree.h"

enum { KCMP_MEMORY = 1, REST_PER_WORK = 100 }; /* sampling takes 1% of a core */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static uint64_t generation; /* odd while a command is sampled */
static uint64_t peak;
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

static uint64_t fault_count(pid_t id) {
    enum { STAT_MINOR_FAULTS = 10 };
    uint64_t fields[STAT_MINOR_FAULTS + 1];
    return tree_read_stat(id, fields, STAT_MINOR_FAULTS) ? fields[STAT_MINOR_FAULTS] : 0;
}

/* Resident sizes are cheap and bound the sum from above. The exact sum costs about 6 ms a GiB, so it is taken when
   the budget allows, or after a second in which pages were gained or copied on write. */
static void sample_one_command(uint64_t own_generation) {
    uint64_t best = 0, last_activity = 0;
    int64_t last_exact = 0, exact_cost = 0;
    for (bool is_current = true; is_current;) {
        int64_t now = nanoseconds(CLOCK_MONOTONIC), work = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        Tree tree = tree_list(getpid());
        uint64_t bound = 0, faults = 0;
        for (size_t i = 0; tree.count >= fewest_sampled && i < tree.count; i++) {
            bound += resident_bytes(tree.members[i].id);
            faults += fault_count(tree.members[i].id);
        }
        uint64_t activity = bound + faults * (uint64_t)getpagesize();
        bool has_changed = activity < last_activity || activity > last_activity + best / 100;
        int64_t listed = nanoseconds(CLOCK_THREAD_CPUTIME_ID), since = now - last_exact;
        if (bound > best && (since >= 2 * exact_cost * REST_PER_WORK || (since >= SECOND * 9 / 10 && has_changed))) {
            uint64_t sum = proportional_bytes(tree);
            if (sum > best) best = sum;
            exact_cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - listed;
            last_exact = now;
            last_activity = activity;
        }
        free(tree.members);

        int64_t rest = 2 * (listed - work) * REST_PER_WORK;
        int64_t wake = now + (rest < 20 * MILLISECOND ? 20 * MILLISECOND : rest > SECOND ? SECOND : rest);
        struct timespec until = {(time_t)(wake / SECOND), (long)(wake % SECOND)};
        pthread_mutex_lock(&lock);
        if (generation == own_generation) {
            peak = best;
            pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until);
        }
        is_current = generation == own_generation;
        pthread_mutex_unlock(&lock);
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
    pthread_t thread;
    if (pthread_create(&thread, NULL, sample_forever, NULL) == 0) pthread_detach(thread);
}

static uint64_t advance(void) {
    pthread_mutex_lock(&lock);
    uint64_t seen = peak;
    peak = 0;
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

uint64_t sampler_stop(void) { return advance(); }
