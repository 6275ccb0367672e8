/* The processes under this one. The probe is their subreaper, so a daemon cannot leave the tree. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t id, parent;
    uint64_t bytes; /* for the caller's use */
} Member;

typedef struct {
    Member *members; /* parents before their children; the caller frees it */
    size_t count, capacity;
} Tree;

typedef struct {
    int64_t user, system; /* nanoseconds, summed */
    uint64_t peak;        /* bytes of the largest process */
    uint64_t page_faults, context_switches;
    bool has_stopped_child; /* a signal has stopped one of this process's own children */
} Usage;

Tree tree_list(pid_t root);
Tree tree_list_slowly(pid_t root);               /* the same from all of /proc, for kernels that don't list children */
void tree_signal(pid_t root, int signal_number); /* all under `root`, but not itself */
size_t tree_count_runnable(pid_t root);          /* of the threads of all under `root` */

/* Reaps one child that has ended and adds it to `usage`. Returns its id, 0 if all still run, or -1 if none is left. */
pid_t tree_reap(Usage *usage, int *status);
bool tree_is_empty(Usage *usage); /* after reaping all that have ended */
/* Ends the whole tree: by SIGTERM for `grace` nanoseconds, then by SIGKILL. False if something survives. */
bool tree_end(int64_t grace, Usage *usage);

/* Reads the start of /proc/ID/NAME as a string. False if it is gone or empty. */
bool tree_read(pid_t id, const char *name, char *text, size_t size);
/* Reads /proc/ID/stat into fields[3] to fields[last], as proc(5) numbers them. The state, field 3, is a letter. */
bool tree_read_stat(pid_t id, uint64_t *fields, int last);

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
/* An interrupt or a time-out must end a tree within five seconds: this, and as long again for SIGKILL. */
#define GRACE (2 * SECOND)

int64_t nanoseconds(clockid_t clock);
void sleep_for(int64_t duration);
