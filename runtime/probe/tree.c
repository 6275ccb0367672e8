#include "probe/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int64_t nanoseconds(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

void sleep_for(int64_t duration) {
    nanosleep(&(struct timespec){(time_t)(duration / SECOND), (long)(duration % SECOND)}, NULL);
}

bool tree_read(pid_t id, const char *name, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    ssize_t length = read(descriptor, text, size - 1);
    close(descriptor);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* A stat file has "ID (NAME) STATE PARENT ...", where the name may hold anything. This finds the state. */
static char *read_state(pid_t id, const char *name, char *text, size_t size) {
    char *name_end = tree_read(id, name, text, size) ? strrchr(text, ')') : NULL;
    return name_end && strlen(name_end) > 4 ? name_end + 2 : NULL;
}

bool tree_read_stat(pid_t id, uint64_t *fields, int last) {
    char text[512], *next = read_state(id, "stat", text, sizeof text);
    if (!next) return false;
    fields[3] = (unsigned char)*next++;
    for (int i = 4; i <= last; i++) fields[i] = strtoull(next, &next, 10);
    return true;
}

static void add_member(Tree *tree, pid_t id, pid_t parent) {
    if (tree->count == tree->capacity) {
        Member *grown = realloc(tree->members, (2 * tree->capacity + 16) * sizeof *grown);
        if (!grown) return;
        tree->members = grown;
        tree->capacity = 2 * tree->capacity + 16;
    }
    tree->members[tree->count++] = (Member){id, parent, 0};
}

/* The next entry of a /proc folder that is an id, or 0. */
static pid_t next_id(DIR *directory) {
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0) return id;
    }
    return 0;
}

static void add_children(Tree *tree, pid_t parent) {
    char path[64], word[16];
    snprintf(path, sizeof path, "/proc/%d/task", parent);
    DIR *threads = opendir(path);
    for (pid_t thread; (thread = next_id(threads));) {
        snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent, thread);
        FILE *children = fopen(path, "re");
        if (!children) continue;
        while (fscanf(children, "%15s", word) == 1) add_member(tree, (pid_t)strtol(word, NULL, 10), parent);
        fclose(children);
    }
    if (threads) closedir(threads);
}

Tree tree_list_slowly(pid_t root) {
    Tree all = {0}, tree = {0};
    DIR *processes = opendir("/proc");
    for (pid_t id; (id = next_id(processes));) {
        enum { STAT_PARENT = 4 };
        uint64_t fields[STAT_PARENT + 1];
        if (tree_read_stat(id, fields, STAT_PARENT)) add_member(&all, id, (pid_t)fields[STAT_PARENT]);
    }
    if (processes) closedir(processes);
    for (size_t next = 0; next <= tree.count && next <= all.count; next++) {
        pid_t parent = next ? tree.members[next - 1].id : root;
        for (size_t i = 0; i < all.count; i++)
            if (all.members[i].parent == parent) add_member(&tree, all.members[i].id, parent);
    }
    free(all.members);
    return tree;
}

Tree tree_list(pid_t root) {
    if (access("/proc/thread-self/children", R_OK) != 0) return tree_list_slowly(root);
    Tree tree = {0};
    add_children(&tree, root);
    for (size_t i = 0; i < tree.count; i++) add_children(&tree, tree.members[i].id);
    return tree;
}

void tree_signal(pid_t root, int signal_number) {
    Tree tree = tree_list(root);
    for (size_t i = 0; i < tree.count; i++)
        if (tree.members[i].id > 0) kill(tree.members[i].id, signal_number);
    free(tree.members);
}

static size_t count_runnable_threads(pid_t id) {
    char path[64], text[512];
    snprintf(path, sizeof path, "/proc/%d/task", id);
    DIR *threads = opendir(path);
    size_t count = 0;
    for (pid_t thread; (thread = next_id(threads));) {
        snprintf(path, sizeof path, "task/%d/stat", thread);
        const char *state = read_state(id, path, text, sizeof text);
        if (state && *state == 'R') count++;
    }
    if (threads) closedir(threads);
    return count;
}

size_t tree_count_runnable(pid_t root) {
    Tree tree = tree_list(root);
    size_t count = 0;
    for (size_t i = 0; i < tree.count; i++) count += count_runnable_threads(tree.members[i].id);
    free(tree.members);
    return count;
}

static int64_t from_timeval(struct timeval time) { return time.tv_sec * SECOND + (int64_t)time.tv_usec * 1000; }

pid_t tree_reap(Usage *usage, int *status) {
    struct rusage used;
    int state;
    pid_t id;
    while ((id = wait4(-1, &state, WNOHANG | WUNTRACED | __WALL, &used)) > 0 && WIFSTOPPED(state))
        usage->has_stopped_child = true;
    if (id <= 0) return id;
    if (status) *status = state;
    usage->user += from_timeval(used.ru_utime);
    usage->system += from_timeval(used.ru_stime);
    usage->page_faults += (uint64_t)(used.ru_minflt + used.ru_majflt);
    usage->context_switches += (uint64_t)(used.ru_nvcsw + used.ru_nivcsw);
    if ((uint64_t)used.ru_maxrss * 1024 > usage->peak) usage->peak = (uint64_t)used.ru_maxrss * 1024;
    return id;
}

bool tree_is_empty(Usage *usage) {
    pid_t id;
    while ((id = tree_reap(usage, NULL)) > 0) continue;
    return id < 0;
}

bool tree_end(int64_t grace, Usage *usage) {
    if (tree_is_empty(usage)) return true;
    int64_t start = nanoseconds(CLOCK_MONOTONIC);
    if (grace) tree_signal(getpid(), SIGTERM);
    /* Listed afresh each time, for a process may fork between a listing and its signal. */
    for (int64_t waited = 0; waited < grace + GRACE; waited = nanoseconds(CLOCK_MONOTONIC) - start) {
        if (waited >= grace) tree_signal(getpid(), SIGKILL);
        sleep_for(MILLISECOND / 4 + waited / 100);
        if (tree_is_empty(usage)) return true;
    }
    return false;
}
