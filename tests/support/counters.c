/* Linked into a probe, this gives it the kernel's clock of CPU time in place of each of the CPU's counters, which a
   virtual machine may lack. A nanosecond then reads as one instruction. The counter of cache misses is refused, and
   without HAS_COUNTERS all are. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap gives these their names
long __real_syscall(long number, ...);
long __wrap_syscall(long number, ...);

long __wrap_syscall(long number, ...) {
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    long rest[4];
    for (int i = 0; i < 4; i++) rest[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open) {
        struct perf_event_attr *event = first;
        errno = ENOENT;
        if (event->config == PERF_COUNT_HW_CACHE_MISSES || !HAS_COUNTERS) return -1;
        event->type = PERF_TYPE_SOFTWARE;
        event->config = PERF_COUNT_SW_TASK_CLOCK;
    }
    return __real_syscall(number, first, rest[0], rest[1], rest[2], rest[3]);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
