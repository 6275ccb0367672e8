/* Takes the Readings of one command, and hears where its method begins and ends. */
#pragma once
#include "probe/counters.h"
#include "probe/tree.h"

typedef struct {
    Counters counters;
    int own_socket, commands_socket;
    char setting[64];   /* NAME=VALUE, which tells the command of its socket */
    int64_t last_watch; /* when the threads were last looked at; 0 if they are not watched */
    uint64_t now[READING_COUNT], at_start[READING_COUNT], in_methods[READING_COUNT];
    int mark_count;
} Gauge;

/* A duet's threads are looked at this often. */
#define WATCH_TICK (4 * MILLISECOND)

bool gauge_open(Gauge *gauge, uint64_t run_flags); /* just before the command starts */
void gauge_watch_threads(Gauge *gauge);
void gauge_take_mark(Gauge *gauge, const Usage *reaped); /* does nothing if none has come */
bool gauge_has_method(const Gauge *gauge);
/* Once the whole tree has been reaped: adds the readings to the reply, and closes the gauge. */
void gauge_finish(Gauge *gauge, const Usage *reaped, Frame *reply);
