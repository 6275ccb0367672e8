#include "process/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "base/units.h"
#include "process/scratch.h"

/* Seconds that a transport may take to reach its probe, and that a probe may take to obey. */
#define HELLO_PATIENCE 120.0
#define STOP_PATIENCE 6.0
enum { READ_BYTES = 4096, MAX_BANNER_BYTES = 1 << 20 };

struct Probe {
    pid_t id;
    int requests, replies;
    Scratch complaints; /* its standard error */
    Buffer received;
    size_t used; /* bytes of `received` that are dealt with */
    bool is_usable;
    bool is_done;    /* from here on, of the command in hand */
    Frame done;      /* broken if the probe was lost */
    double deadline; /* once it is cancelled */
};

typedef enum { GOT_DATA, GOT_INTERRUPT, GOT_NOTHING } Received;

const char *probe_program(Error *error) { return scratch_embedded("probe/" TARE_ARCHITECTURE, error); }

/* In a session of its own, so that Ctrl-C leaves a transport alive for the clean-up. */
static int spawn(Probe *probe, const char *const *arguments, int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, probe->complaints.descriptor, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawnp(&probe->id, arguments[0], &actions, &attributes, (char **)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* GOT_NOTHING is the end of input or of the time. */
static Received receive_more(Probe *probe, double deadline, bool is_interruptible) {
    for (;;) {
        struct pollfd waits[] = {{probe->replies, POLLIN, 0},
                                 {is_interruptible ? interrupt_descriptor() : -1, POLLIN, 0}};
        double left = deadline - clock_seconds();
        if (left <= 0) return GOT_NOTHING;
        if (poll(waits, 2, left > 3600 ? -1 : (int)ceil(left * 1000)) <= 0) continue;
        if (!waits[0].revents) return GOT_INTERRUPT;
        ssize_t got = read(probe->replies, buffer_reserve(&probe->received, READ_BYTES), READ_BYTES);
        if (got <= 0) return GOT_NOTHING;
        buffer_cut(&probe->received, probe->received.length + (size_t)got);
        return GOT_DATA;
    }
}

/* The frame is borrowed until the next call. */
static Received receive_frame(Probe *probe, Frame *frame, double deadline, bool is_interruptible) {
    Buffer *received = &probe->received;
    memmove(received->data, received->data + probe->used, received->length - probe->used);
    buffer_cut(received, received->length - probe->used);
    probe->used = 0;
    for (;;) {
        *frame = (Frame){.bytes = (unsigned char *)received->data, .length = received->length};
        uint64_t length = frame_number(frame);
        if (length > FRAME_MAX_BYTES) return GOT_NOTHING;
        if (!frame->is_broken && length <= frame->length - frame->position) {
            probe->used = frame->length = frame->position + (size_t)length;
            return GOT_DATA;
        }
        Received more = receive_more(probe, deadline, is_interruptible);
        if (more != GOT_DATA) return more;
    }
}

static const char *complaints(const Probe *probe, Arena *arena) {
    Buffer text = {0};
    file_read_end(probe->complaints.path, 0, 500, &text);
    while (text.length && strchr("\r\n", text.data[text.length - 1])) buffer_cut(&text, text.length - 1);
    return text.length ? buffer_finish(&text, arena) : (buffer_free(&text), "it gave no answer");
}

static bool await_hello(Probe *probe, Error *error) {
    double deadline = clock_seconds() + HELLO_PATIENCE;
    const char *magic = NULL;
    while (!magic && probe->received.length < MAX_BANNER_BYTES && receive_more(probe, deadline, true) == GOT_DATA)
        magic = memmem(probe->received.data, probe->received.length, PROBE_MAGIC, strlen(PROBE_MAGIC));
    Frame hello;
    if (magic) probe->used = (size_t)(magic - probe->received.data) + strlen(PROBE_MAGIC);
    if (!magic || receive_frame(probe, &hello, deadline, true) != GOT_DATA || frame_number(&hello) != FRAME_HELLO) {
        Arena *arena = arena_new();
        fail_system(error, "the probe did not start: %s", complaints(probe, arena));
        arena_free(arena);
        return false;
    }
    return frame_number(&hello) == PROBE_VERSION || fail_system(error, "the probe is from another version of tare");
}

Probe *probe_open(const char *const *arguments, Error *error) {
    Probe *probe = allocate(sizeof *probe);
    int down[2] = {-1, -1}, up[2] = {-1, -1};
    bool ok = scratch_open(&probe->complaints, NULL, 0, error);
    if (ok) {
        int cause = pipe2(down, O_CLOEXEC) || pipe2(up, O_CLOEXEC) ? errno : spawn(probe, arguments, down[0], up[1]);
        ok = !cause || fail_system(error, "cannot start the probe with %s: %s", arguments[0], strerror(cause));
    }
    if (down[0] >= 0) close(down[0]);
    if (up[1] >= 0) close(up[1]);
    probe->requests = down[1];
    probe->replies = up[0];
    probe->is_usable = ok && await_hello(probe, error);
    if (probe->is_usable) return probe;
    probe_close(probe);
    return NULL;
}

bool probe_is_usable(const Probe *probe) { return probe->is_usable; }

void probe_close(Probe *probe) {
    if (!probe) return;
    if (probe->requests >= 0) close(probe->requests);
    if (probe->id) {
        double deadline = clock_seconds() + STOP_PATIENCE;
        while (receive_more(probe, deadline, false) == GOT_DATA) buffer_cut(&probe->received, 0);
        kill(-probe->id, SIGKILL);
        while (waitpid(probe->id, NULL, 0) < 0 && errno == EINTR) continue;
    }
    if (probe->replies >= 0) close(probe->replies);
    scratch_close(&probe->complaints);
    buffer_free(&probe->received);
    free(probe);
}

static void add_list(Frame *frame, const char *const *texts) {
    size_t count = 0;
    while (texts && texts[count]) count++;
    frame_add_number(frame, count);
    for (size_t i = 0; i < count; i++) frame_add_text(frame, texts[i]);
}

/* Only RUN has a command. A failed write shows as the end of the replies. */
static void send_request(const Probe *probe, FrameType type, const Command *command) {
    Frame frame = {0};
    size_t start = frame_begin(&frame, type);
    if (command) {
        frame_add_number(&frame, command->flags);
        frame_add_number(&frame, (uint64_t)ceil(fmin(command->timeout, 1e9) * 1e9));
        frame_add_number(&frame, command->max_output ? (uint64_t)fmin(command->max_output, 1e18) : UINT64_MAX);
        frame_add_text(&frame, command->directory ? command->directory : "");
        const char *streams[] = {command->input, command->output, command->errors};
        for (size_t i = 0; i < COUNT_OF(streams); i++) frame_add_text(&frame, streams[i] ? streams[i] : "/dev/null");
        add_list(&frame, command->folders);
        add_list(&frame, command->arguments);
        add_list(&frame, command->environment);
    }
    frame_end(&frame, start);
    write_all(probe->requests, frame.bytes, frame.length);
    free(frame.bytes);
}

static Outcome decode_outcome(Frame *frame, Arena *arena) {
    Outcome outcome = {0};
    outcome.ending = (Ending)frame_number(frame);
    outcome.exit_code = (int)frame_number(frame);
    outcome.signal = (int)frame_number(frame);
    outcome.flags = (unsigned)frame_number(frame);
    outcome.wall_time = (double)frame_number(frame) / 1e9;
    outcome.user_time = (double)frame_number(frame) / 1e9;
    outcome.system_time = (double)frame_number(frame) / 1e9;
    outcome.peak_memory = (double)frame_number(frame);
    outcome.message = arena_text(arena, frame_text(frame));
    if (outcome.ending == ENDED_BY_ITSELF && outcome.flags & DONE_LEFT_RUNNING && *outcome.message) {
        outcome.left_running = outcome.message;
        outcome.message = "";
    }
    outcome.has_readings = frame->position < frame->length;
    for (int i = 0; i < READING_COUNT; i++) {
        uint64_t reading = outcome.has_readings ? frame_number(frame) : NO_READING;
        outcome.readings[i] = reading == NO_READING ? NAN : (double)reading / (i >= READING_CPU_TIME ? 1e9 : 1);
    }
    return outcome;
}

void probe_start(Probe *probe, const Command *command) {
    probe->deadline = INFINITY;
    probe->is_done = false;
    send_request(probe, FRAME_RUN, command);
}

void probe_cancel(Probe *probe) {
    send_request(probe, FRAME_CANCEL, NULL);
    probe->deadline = clock_seconds() + STOP_PATIENCE;
}

/* Reads on to a frame of the `wanted` type, or to DONE, which is kept. False if it is not that frame. */
static bool await_frame(Probe *probe, FrameType wanted, Frame *frame, double until, bool is_interruptible) {
    while (!probe->is_done) {
        Received got =
            receive_frame(probe, frame, fmin(until, probe->deadline), is_interruptible && isinf(probe->deadline));
        if (got == GOT_INTERRUPT) probe_cancel(probe);
        if (got == GOT_NOTHING && until < probe->deadline && clock_seconds() >= until) break;
        uint64_t type = got == GOT_DATA ? frame_number(frame) : 0;
        probe->is_done = got == GOT_NOTHING || type == FRAME_DONE;
        probe->done = type == FRAME_DONE ? *frame : (Frame){.is_broken = true};
        if (type == wanted) return true;
    }
    return false;
}

bool probe_has_ended(Probe *probe, double seconds) {
    return await_frame(probe, FRAME_DONE, &(Frame){0}, clock_seconds() + seconds, false) || probe->is_done;
}

double probe_ask_memory(Probe *probe) {
    Frame frame;
    send_request(probe, FRAME_ASK, NULL);
    return await_frame(probe, FRAME_MEMORY, &frame, clock_seconds() + HELLO_PATIENCE, false)
               ? (double)frame_number(&frame)
               : NAN;
}

Outcome probe_finish(Probe *probe, Arena *arena) {
    await_frame(probe, FRAME_DONE, &(Frame){0}, INFINITY, true);
    Outcome outcome = decode_outcome(&probe->done, arena);
    bool is_lost = probe->done.is_broken || outcome.ending > ENDED_BY_ERROR;
    /* A survivor's time and memory would count towards the command during which it ends. */
    probe->is_usable = !is_lost && !(outcome.flags & DONE_SURVIVORS);
    return is_lost ? (Outcome){.ending = ENDED_BY_ERROR,
                               .message = arena_format(arena, "the probe was lost: %s", complaints(probe, arena))}
                   : outcome;
}

Outcome probe_run(Probe *probe, const Command *command, Arena *arena) {
    probe_start(probe, command);
    return probe_finish(probe, arena);
}

const char **environment_words(Arena *arena, const Value *variables) {
    Value *words = value_list(arena);
    for (size_t i = 0; value_is(variables, VALUE_MAP) && i < variables->length; i++)
        value_push_text(words, arena_format(arena, "%s=%s", value_key_at(variables, i)->text,
                                            value_to_text(arena, value_at(variables, i))));
    return value_to_words(arena, words);
}

Value *outcome_counters(Arena *arena, const Outcome *outcome) {
    static const char *const names[] = {
        [READING_INSTRUCTIONS] = "instructions", [READING_CYCLES] = "cycles",
        [READING_CACHE_MISSES] = "cache_misses", [READING_BRANCH_MISSES] = "branch_misses",
        [READING_PAGE_FAULTS] = "page_faults",   [READING_CONTEXT_SWITCHES] = "context_switches",
    };
    Value *counters = value_map(arena);
    for (size_t i = 0; outcome->has_readings && i < COUNT_OF(names); i++)
        if (!isnan(outcome->readings[i])) value_put_number(counters, names[i], outcome->readings[i]);
    return counters;
}

bool outcome_is_success(const Outcome *outcome) {
    return outcome->ending == ENDED_BY_ITSELF && !outcome->exit_code && !outcome->signal;
}

const char *signal_name(int number, Arena *arena) {
    if (!number) return NULL;
    const char *name = sigabbrev_np(number);
    return name ? arena_format(arena, "SIG%s", name) : arena_format(arena, "SIG%d", number);
}

const char *outcome_describe(const Outcome *outcome, const Command *command, Arena *arena) {
    switch (outcome->ending) {
    case ENDED_BY_ITSELF:
        if (outcome->signal) return arena_format(arena, "killed by %s", signal_name(outcome->signal, arena));
        return arena_format(arena, "exited with code %d", outcome->exit_code);
    case ENDED_BY_TIMEOUT: return arena_format(arena, "timed out after %s", units_format(arena, command->timeout, "s"));
    case ENDED_BY_CANCEL: return "interrupted";
    case ENDED_BY_FLOOD:
        return arena_format(arena, "printed more than the limit of %s (max_output)",
                            units_format(arena, command->max_output, "B"));
    default: return outcome->message;
    }
}
