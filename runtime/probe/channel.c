#include "probe/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "probe/tree.h"

static int input, output, ended_children;

bool channel_open(void) {
    input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
    output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    ended_children = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    struct utsname system;
    if (input < 0 || output < 0 || ended_children < 0 || uname(&system) != 0) return false;

    Frame hello = {0};
    frame_add_bytes(&hello, PROBE_MAGIC, strlen(PROBE_MAGIC));
    size_t start = frame_begin(&hello, FRAME_HELLO);
    frame_add_number(&hello, PROBE_VERSION);
    frame_add_text(&hello, system.machine);
    frame_end(&hello, start);
    channel_send(&hello);
    return true;
}

static bool read_exactly(unsigned char *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t got = read(input, bytes + done, length - done);
        if (got <= 0) return false;
        done += (size_t)got;
    }
    return true;
}

bool channel_receive(Frame *frame) {
    unsigned char head[FRAME_NUMBER_BYTES];
    free(frame->bytes);
    *frame = (Frame){0};
    if (!read_exactly(head, sizeof head) || frame_decode(head) > FRAME_MAX_BYTES) return false;
    frame->length = (size_t)frame_decode(head);
    frame->bytes = malloc(frame->length + 1);
    return frame->bytes && read_exactly(frame->bytes, frame->length);
}

/* A failed write needs no handling: tare is gone, and the input ends too. */
void channel_send(Frame *frame) {
    for (size_t done = 0; done < frame->length;) {
        ssize_t written = write(output, frame->bytes + done, frame->length - done);
        if (written <= 0) break;
        done += (size_t)written;
    }
    free(frame->bytes);
    *frame = (Frame){0};
}

bool channel_wait(int64_t timeout, int other) {
    struct pollfd waits[] = {{input, POLLIN, 0}, {ended_children, POLLIN, 0}, {other, POLLIN, 0}};
    struct timespec limit = {(time_t)(timeout / SECOND), (long)(timeout % SECOND)};
    return ppoll(waits, 3, timeout < 0 ? NULL : &limit, NULL) > 0 && waits[0].revents;
}

void channel_forget_children(void) {
    struct signalfd_siginfo signals[4];
    while (read(ended_children, signals, sizeof signals) == sizeof signals) continue;
}
