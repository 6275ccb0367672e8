#include "base/interrupt.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

/* One event often sends two signals: `timeout` signals its child and then the group. */
#define SAME_EVENT_SECONDS 0.3

static int descriptors[2] = {-1, -1}; /* for work, and for clean-ups */
static atomic_int first_signal, events, deferred_events;
static _Atomic double last_event;
static _Thread_local bool is_cleaning;

static const Diversion *_Atomic waiting_diversion; /* until an interrupt has used it */
static _Thread_local const Diversion *own_diversion;
static int diverted_descriptor = -1;
static atomic_int running_handlers;

static void take_event(int number, bool is_first) {
    const Diversion *diversion = atomic_exchange(&waiting_diversion, NULL);
    if (diversion) {
        diversion->stop(diversion->context);
        eventfd_write(diverted_descriptor, 1);
        if (!is_first) return;
    }
    int level = events++;
    if (level >= deferred_events && !diversion) _exit(EXIT_SIGNAL_BASE + number);
    eventfd_write(descriptors[level], 1);
}

static void on_interrupt(int number) {
    int saved_errno = errno, none = 0;
    double now = clock_seconds();
    bool is_first = atomic_compare_exchange_strong(&first_signal, &none, number);
    if (is_first || (number != SIGHUP && now - last_event > SAME_EVENT_SECONDS)) {
        last_event = now;
        running_handlers++;
        take_event(number, is_first);
        running_handlers--;
    }
    errno = saved_errno;
}

/* Unlike SIG_IGN, a handler is not handed down to the programs that Lua starts. */
static void on_failed_write(int number) { (void)number; }

void interrupt_prepare(void) {
    struct sigaction action = {.sa_handler = on_failed_write, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
    signal(SIGCHLD, SIG_DFL);
    for (int level = 0; level < 2; level++) descriptors[level] = eventfd(0, EFD_CLOEXEC);
    diverted_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void interrupt_defer(int count) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    deferred_events = count;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART}, old;
        sigfillset(&action.sa_mask);
        /* What nohup or a shell has ignored stays ignored. */
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) sigaction(numbers[i], &action, NULL);
    }
}

int interrupt_signal(void) { return first_signal; }

bool interrupt_set_cleaning(bool cleaning) {
    bool before = is_cleaning;
    is_cleaning = cleaning;
    return before;
}

const Diversion *interrupt_divert(const Diversion *diversion) {
    const Diversion *before = own_diversion;
    waiting_diversion = NULL;
    /* A handler on another thread may still be using the one before. */
    while (running_handlers) sched_yield();
    eventfd_read(diverted_descriptor, &(eventfd_t){0});
    waiting_diversion = own_diversion = diversion;
    return before;
}

int interrupt_descriptor(void) { return own_diversion ? diverted_descriptor : descriptors[is_cleaning]; }

bool interrupt_sleep(double seconds) {
    double end = clock_seconds() + seconds;
    while (seconds > 0) {
        struct pollfd wait = {interrupt_descriptor(), POLLIN, 0};
        if (poll(&wait, 1, (int)ceil(fmin(seconds, 3600) * 1000)) > 0) return false;
        seconds = end - clock_seconds();
    }
    return true;
}
