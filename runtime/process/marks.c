#include "process/marks.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "probe/protocol.h"

static long long nanoseconds_of(struct timeval time) { return time.tv_sec * 1000000000LL + time.tv_usec * 1000LL; }

static void tell_probe(int socket) {
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    char text[64];
    int length = snprintf(text, sizeof text, "%d %lld", getpid(),
                          nanoseconds_of(children.ru_utime) + nanoseconds_of(children.ru_stime));
    /* A wrapper may have closed the socket. The probe then measures the whole command, and says so. */
    if (send(socket, text, (size_t)length, MSG_NOSIGNAL) > 0) recv(socket, text, 1, 0);
}

/* Callgrind is told to write its counts at ctermid, which does no harm. The file shows that the call was meant so. */
static void tell_callgrind(const char *file) {
    FILE *marks = access(file, F_OK) != 0 ? fopen(file, "we") : NULL;
    if (marks) {
        fprintf(marks, "%d", getpid());
        fclose(marks);
    }
    ctermid(NULL);
}

void mark_method(void) {
    const char *socket = getenv(MARKS_VARIABLE), *file = getenv("TARE_MARKS_FILE");
    if (socket) tell_probe((int)strtol(socket, NULL, 10));
    if (file) tell_callgrind(file);
}
