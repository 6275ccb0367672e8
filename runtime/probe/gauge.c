#include "probe/gauge.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

/* Shells hand out the low descriptors by number, and would take this one's place. */
enum { LEAST_SOCKET_NUMBER = 100 };
/* The numbers of proc(5)'s fields in /proc/ID/stat. */
enum { STAT_MINOR_FAULTS = 10, STAT_CHILDRENS_MAJOR_FAULTS = 13, STAT_CHILDRENS_USER = 16, STAT_CHILDRENS_SYSTEM = 17 };

bool gauge_open(Gauge *gauge, uint64_t run_flags) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) != 0) return false;
    *gauge = (Gauge){.own_socket = ends[0], .commands_socket = fcntl(ends[1], F_DUPFD, LEAST_SOCKET_NUMBER)};
    close(ends[1]);
    snprintf(gauge->setting, sizeof gauge->setting, MARKS_VARIABLE "=%d", gauge->commands_socket);
    gauge->counters = run_flags & RUN_WITH_COUNTERS ? counters_open() : counters_none();
    if (run_flags & RUN_IN_DUET) gauge->last_watch = nanoseconds(CLOCK_MONOTONIC);
    return true;
}

/* A thread that waits only for the CPU counts as runnable, so neither the other side nor other load is waiting. */
void gauge_watch_threads(Gauge *gauge) {
    int64_t now = nanoseconds(CLOCK_MONOTONIC);
    uint64_t elapsed = (uint64_t)(now - gauge->last_watch), threads = tree_count_runnable(getpid());
    gauge->last_watch = now;
    bool awaits_answer = recv(gauge->own_socket, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
    if (awaits_answer) return;
    gauge->now[threads ? READING_RUNNABLE_TIME : READING_WAITING_TIME] += elapsed;
    gauge->now[READING_THREAD_TIME] += threads * elapsed;
}

static void read_reaped(Gauge *gauge, const Usage *reaped) {
    counters_read(&gauge->counters, gauge->now);
    gauge->now[READING_PAGE_FAULTS] = reaped->page_faults;
    gauge->now[READING_CPU_TIME] = (uint64_t)(reaped->user + reaped->system);
}

/* The kernel gives the time of a process's ended children only in ticks of 10 ms, so the marking one tells its own. */
static void add_live_process(Gauge *gauge, pid_t id, pid_t marking, uint64_t its_childrens_time) {
    uint64_t fields[STAT_CHILDRENS_SYSTEM + 1];
    clockid_t clock;
    if (!tree_read_stat(id, fields, STAT_CHILDRENS_SYSTEM) || clock_getcpuclockid(id, &clock) != 0) return;
    for (int i = STAT_MINOR_FAULTS; i <= STAT_CHILDRENS_MAJOR_FAULTS; i++) gauge->now[READING_PAGE_FAULTS] += fields[i];
    uint64_t ticks = fields[STAT_CHILDRENS_USER] + fields[STAT_CHILDRENS_SYSTEM];
    uint64_t childrens_time = id == marking ? its_childrens_time : ticks * SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    gauge->now[READING_CPU_TIME] += (uint64_t)nanoseconds(clock) + childrens_time;
}

static void add_method(Gauge *gauge) {
    for (int i = 0; i < READING_COUNT; i++) {
        uint64_t start = gauge->at_start[i], end = gauge->now[i], *sum = &gauge->in_methods[i];
        bool is_known = start != NO_READING && end != NO_READING && end >= start && *sum != NO_READING;
        *sum = is_known ? *sum + (end - start) : NO_READING;
    }
}

void gauge_take_mark(Gauge *gauge, const Usage *reaped) {
    char text[64] = "", *rest;
    if (recv(gauge->own_socket, text, sizeof text - 1, MSG_DONTWAIT) <= 0) return;
    pid_t marking = (pid_t)strtol(text, &rest, 10);
    read_reaped(gauge, reaped);
    Tree tree = tree_list(getpid());
    for (size_t i = 0; i < tree.count; i++)
        add_live_process(gauge, tree.members[i].id, marking, strtoull(rest, NULL, 10));
    free(tree.members);

    gauge->mark_count++;
    if (gauge->mark_count % 2) memcpy(gauge->at_start, gauge->now, sizeof gauge->now);
    else add_method(gauge);
    if (gauge->last_watch) gauge->last_watch = nanoseconds(CLOCK_MONOTONIC);
    send(gauge->own_socket, "", 1, MSG_DONTWAIT);
}

bool gauge_has_method(const Gauge *gauge) { return gauge->mark_count && gauge->mark_count % 2 == 0; }

void gauge_finish(Gauge *gauge, const Usage *reaped, Frame *reply) {
    read_reaped(gauge, reaped);
    uint64_t *readings = gauge_has_method(gauge) ? gauge->in_methods : gauge->now;
    readings[READING_CONTEXT_SWITCHES] = reaped->context_switches;
    for (int i = 0; i < READING_COUNT; i++) frame_add_number(reply, readings[i]);
    counters_close(&gauge->counters);
    close(gauge->own_socket);
    close(gauge->commands_socket);
}
