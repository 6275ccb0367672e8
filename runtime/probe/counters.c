#include "probe/counters.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t EVENTS[COUNTER_COUNT] = {
    [READING_INSTRUCTIONS] = PERF_COUNT_HW_INSTRUCTIONS,
    [READING_CYCLES] = PERF_COUNT_HW_CPU_CYCLES,
    [READING_CACHE_MISSES] = PERF_COUNT_HW_CACHE_MISSES,
    [READING_BRANCH_MISSES] = PERF_COUNT_HW_BRANCH_MISSES,
};

Counters counters_none(void) {
    Counters counters;
    for (int i = 0; i < COUNTER_COUNT; i++) counters.descriptors[i] = -1;
    return counters;
}

/* The probe's own counter stays off. A child inherits a copy, which its exec switches on. */
Counters counters_open(void) {
    Counters counters;
    for (int i = 0; i < COUNTER_COUNT; i++) {
        struct perf_event_attr event = {
            .type = PERF_TYPE_HARDWARE,
            .size = sizeof event,
            .config = EVENTS[i],
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .disabled = 1,
            .inherit = 1,
            .enable_on_exec = 1,
            .exclude_kernel = 1,
            .exclude_hv = 1,
        };
        counters.descriptors[i] = (int)syscall(SYS_perf_event_open, &event, 0L, -1L, -1L, PERF_FLAG_FD_CLOEXEC);
    }
    return counters;
}

/* A counter misses work while another event has its register, or while the program is on another kind of core. */
static uint64_t read_counter(int descriptor) {
    struct {
        uint64_t count, time_enabled, time_running;
    } state;
    if (descriptor < 0 || read(descriptor, &state, sizeof state) != sizeof state) return NO_READING;
    bool has_missed_work = state.time_running < state.time_enabled - state.time_enabled / 1000;
    return !state.time_running || has_missed_work ? NO_READING : state.count;
}

void counters_read(const Counters *counters, uint64_t *readings) {
    for (int i = 0; i < COUNTER_COUNT; i++) readings[i] = read_counter(counters->descriptors[i]);
}

void counters_close(const Counters *counters) {
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (counters->descriptors[i] >= 0) close(counters->descriptors[i]);
}
