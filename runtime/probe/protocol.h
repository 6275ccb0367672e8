/* What tare and its probe say to each other, on the probe's standard input and output.

   The probe first writes PROBE_MAGIC, since a login banner may come before it. All else is frames: the length of
   the rest, a type, and fields. A number is 64 bits, little-endian. A text is its length, its bytes and a NUL.
   A list is a count and its texts. Times are nanoseconds and sizes are bytes.

     HELLO    probe   version, architecture
     RUN      tare    flags, time-out (0: none), largest log, working folder, input, output, errors,
                      [folders to make], [arguments], [NAME=VALUE]
     STARTED  probe   process id; held back a moment, so as not to wake tare during a short trial
     DONE     probe   ending, exit code, signal, flags, wall, user, system, peak memory, message, and with RUN_IN_DUET
                      or RUN_WITH_COUNTERS a number for each Reading; the first release's probe sends none of those
     CANCEL   tare    nothing; ignored when no command runs
     ASK      tare    nothing; likewise
     MEMORY   probe   the peak of the tree since the last ASK

   When its input ends, the probe ends every process under it and exits. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PROBE_MAGIC "\ntare-probe\n"
enum { PROBE_VERSION = 1, FRAME_MAX_BYTES = 64 << 20, FRAME_NUMBER_BYTES = 8 };

typedef enum { FRAME_HELLO = 1, FRAME_RUN, FRAME_STARTED, FRAME_DONE, FRAME_CANCEL, FRAME_ASK, FRAME_MEMORY } FrameType;

enum {
    RUN_KEEP_TREE = 1,  /* what the command leaves running lives on, until the probe exits */
    RUN_WATCH_LOG = 2,  /* notice if the command opens its log again */
    RUN_AS_SERVICE = 4, /* even a lone process is sampled, since its memory is asked for while it runs */
    RUN_IN_DUET = 8,    /* it runs on the last of the probe's CPUs, and its threads are watched */
    RUN_WITH_COUNTERS = 16,
};

/* Further figures of a command, over its whole tree. Where the command marks a method, they are of that call alone,
   except for the context switches. */
typedef enum {
    READING_INSTRUCTIONS, /* the first four are the CPU's own counters */
    READING_CYCLES,
    READING_CACHE_MISSES,
    READING_BRANCH_MISSES,
    READING_PAGE_FAULTS,
    READING_CONTEXT_SWITCHES,
    READING_CPU_TIME,      /* the rest are times */
    READING_WAITING_TIME,  /* in which no thread could run */
    READING_RUNNABLE_TIME, /* in which some could */
    READING_THREAD_TIME,   /* the same, counted once for each of those threads */
    READING_COUNT,
} Reading;

enum { COUNTER_COUNT = READING_PAGE_FAULTS };
#define NO_READING UINT64_MAX

/* This variable holds the number of a socket. Just before a method and just after it, the command sends "PID
   NANOSECONDS" there, with its own id and the CPU time of the children that it has waited for, and awaits one byte in
   answer. */
#define MARKS_VARIABLE "TARE_MARKS_SOCKET"

typedef enum {
    ENDED_BY_ITSELF,
    ENDED_BY_TIMEOUT,
    ENDED_BY_CANCEL,
    ENDED_BY_FLOOD,
    ENDED_NOT_STARTED, /* the command's own fault */
    ENDED_BY_ERROR,    /* the device's fault */
} Ending;

enum {
    DONE_TREE_MEMORY = 1, /* the peak is the tree's sampled sum, not one process's exact peak */
    DONE_SUSPENDED = 2,
    DONE_LOG_REOPENED = 4,
    DONE_SURVIVORS = 8,       /* something under the probe could not be killed */
    DONE_LEFT_RUNNING = 16,   /* the tree outlived the command; without RUN_KEEP_TREE, the message names a process */
    DONE_METHOD = 32,         /* the command has marked a method */
    DONE_PAUSED = 64,         /* one of its processes was stopped by a signal, or the probe itself stood still */
    DONE_SPARSE_MEMORY = 128, /* the tree was seen to be larger than at any reading of its sum */
};

/* A frame being written or read. Start it zeroed and free `bytes`. */
typedef struct {
    unsigned char *bytes;
    size_t length, position;
    bool is_broken; /* out of memory, or a read past the end; reads then give 0 and "" */
} Frame;

static inline void frame_add_bytes(Frame *frame, const void *bytes, size_t length) {
    unsigned char *grown = frame->is_broken ? NULL : realloc(frame->bytes, frame->length + length);
    frame->is_broken = !grown;
    if (!grown) return;
    memcpy(grown + frame->length, bytes, length);
    frame->bytes = grown;
    frame->length += length;
}

static inline void frame_encode(unsigned char *bytes, uint64_t number) {
    for (int i = 0; i < FRAME_NUMBER_BYTES; i++) bytes[i] = (unsigned char)(number >> 8 * i);
}

static inline uint64_t frame_decode(const unsigned char *bytes) {
    uint64_t number = 0;
    for (int i = 0; i < FRAME_NUMBER_BYTES; i++) number |= (uint64_t)bytes[i] << 8 * i;
    return number;
}

static inline void frame_add_number(Frame *frame, uint64_t number) {
    unsigned char bytes[FRAME_NUMBER_BYTES];
    frame_encode(bytes, number);
    frame_add_bytes(frame, bytes, sizeof bytes);
}

static inline void frame_add_text(Frame *frame, const char *text) {
    frame_add_number(frame, strlen(text));
    frame_add_bytes(frame, text, strlen(text) + 1);
}

/* Starts a frame after any that `frame` already holds. Pass the result to frame_end. */
static inline size_t frame_begin(Frame *frame, FrameType type) {
    size_t start = frame->length;
    frame_add_number(frame, 0);
    frame_add_number(frame, type);
    return start;
}

static inline void frame_end(Frame *frame, size_t start) {
    if (!frame->is_broken) frame_encode(frame->bytes + start, frame->length - start - FRAME_NUMBER_BYTES);
}

static inline uint64_t frame_number(Frame *frame) {
    if (frame->length - frame->position < FRAME_NUMBER_BYTES) frame->is_broken = true;
    if (frame->is_broken) return 0;
    frame->position += FRAME_NUMBER_BYTES;
    return frame_decode(frame->bytes + frame->position - FRAME_NUMBER_BYTES);
}

static inline const char *frame_text(Frame *frame) { /* borrowed from the frame */
    uint64_t length = frame_number(frame);
    if (length >= frame->length - frame->position || frame->bytes[frame->position + length]) frame->is_broken = true;
    if (frame->is_broken) return "";
    frame->position += (size_t)length + 1;
    return (const char *)frame->bytes + frame->position - length - 1;
}
