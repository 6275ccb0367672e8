/* Waiting for another process that is writing to the store. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/message.h"
#include "base/text.h"
#include "store/internal.h"

/* Two runs take turns all the time, so a wait this short is neither told of nor cut short by Ctrl-C. */
#define USUAL_SECONDS 1.0
/* Another tare may hold the write lock for the length of a large import. */
#define LONGEST_SECONDS 600.0

/* Asking with fcntl would need the file open, and closing it would drop SQLite's own locks. So this reads the kernel's
   list, whose lines are like "1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE START END". Gives 0 if none is found. */
static long find_writer_of(const char *path) {
    struct stat file;
    FILE *locks = stat(path, &file) == 0 ? fopen("/proc/locks", "re") : NULL;
    if (!locks) return 0;
    long writer = 0;
    for (char line[256], process[32], inode[32]; !writer && fgets(line, sizeof line, locks);) {
        if (sscanf(line, "%*s POSIX %*s WRITE %31s %*[^:]:%*[^:]:%31s", process, inode) != 2) continue;
        if (strtoull(inode, NULL, 10) == file.st_ino) writer = strtol(process, NULL, 10);
    }
    fclose(locks);
    return writer;
}

static void tell_of_wait(const Store *store) {
    Arena *arena = arena_new();
    long writer = find_writer_of(arena_format(arena, "%s-shm", store->path));
    if (writer <= 0) writer = find_writer_of(store->path);
    const char *name = writer > 0 ? arena_format(arena, "process %ld", writer) : "another process";
    message("tare: waiting for %s, which is writing to the store %s", name, store->path);
    arena_free(arena);
}

int store_wait_for_writer(void *context, int earlier_tries) {
    Store *store = context;
    if (!earlier_tries) {
        store->wait.start = clock_seconds();
        store->wait.is_told = false;
    }
    double waited = clock_seconds() - store->wait.start;
    if (waited > USUAL_SECONDS && store->wait.is_brief) return false;
    /* Once one write has been given up, the clean-up must not wait again at each of its own. */
    if (waited > LONGEST_SECONDS || (waited > USUAL_SECONDS && interrupt_signal())) store->wait.is_given_up = true;
    if (store->wait.is_given_up) return false;
    if (waited > USUAL_SECONDS && !store->wait.is_told) {
        store->wait.is_told = true;
        tell_of_wait(store);
    }
    sqlite3_sleep(earlier_tries < 20 ? 1 + earlier_tries : 20);
    return true;
}
