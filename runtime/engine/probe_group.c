#include "engine/probe_group.h"

#include <math.h>

#include "base/interrupt.h"

/* Each probe has its own clock, so these are in no result. */
#define PAUSE_SECONDS 0.01
#define GLANCE_SECONDS 0.001

void probe_group_start(ProbeGroup group, const Command *command) {
    for (size_t i = 0; i < group.count; i++) probe_start(group.items[i], command);
}

bool probe_group_has_ended(ProbeGroup group, double seconds) {
    for (size_t i = 0; i < group.count; i++)
        if (probe_has_ended(group.items[i], i ? GLANCE_SECONDS : seconds)) return true;
    return false;
}

double probe_group_ask_memory(ProbeGroup group) {
    double largest = NAN;
    for (size_t i = 0; i < group.count; i++) largest = fmax(largest, probe_ask_memory(group.items[i]));
    return largest;
}

void probe_group_cancel(ProbeGroup group) {
    for (size_t i = 0; i < group.count; i++) probe_cancel(group.items[i]);
}

typedef struct {
    ProbeGroup group;
    ExitCodeRule rule;
    Arena *arena;
    Outcome *outcomes;
    bool *is_finished;
    size_t finished_count;
    bool has_failed;
    size_t failed_worker; /* the first that was seen to */
} Waiting;

static bool is_failure(const Outcome *outcome, ExitCodeRule rule) {
    if (outcome->ending != ENDED_BY_ITSELF || outcome->signal) return true;
    return outcome->exit_code && rule == EXIT_CODE_COUNTS;
}

static void finish_worker(Waiting *waiting, size_t worker) {
    waiting->outcomes[worker] = probe_finish(waiting->group.items[worker], waiting->arena);
    waiting->is_finished[worker] = true;
    waiting->finished_count++;
    if (waiting->has_failed || !is_failure(&waiting->outcomes[worker], waiting->rule)) return;
    waiting->has_failed = true;
    waiting->failed_worker = worker;
}

static void finish_all(Waiting *waiting) {
    ProbeGroup group = waiting->group;
    while (waiting->finished_count < group.count && !waiting->has_failed && interrupt_sleep(PAUSE_SECONDS))
        for (size_t i = 0; i < group.count; i++)
            if (!waiting->is_finished[i] && probe_has_ended(group.items[i], GLANCE_SECONDS)) finish_worker(waiting, i);

    for (size_t i = 0; i < group.count; i++)
        if (!waiting->is_finished[i]) probe_cancel(group.items[i]);
    for (size_t i = 0; i < group.count; i++)
        if (!waiting->is_finished[i]) finish_worker(waiting, i);
}

static void add_worker(Outcome *total, const Outcome *worker) {
    total->wall_time = fmax(total->wall_time, worker->wall_time);
    /* Any worker can set the wall time or the peak, so a doubt about one is a doubt about the result. */
    total->flags |=
        worker->flags & (DONE_SUSPENDED | DONE_PAUSED | DONE_SPARSE_MEMORY | DONE_SURVIVORS | DONE_LEFT_RUNNING);
    if (!total->left_running) total->left_running = worker->left_running;
    if (!total->exit_code) total->exit_code = worker->exit_code;
    if (worker->peak_memory <= total->peak_memory) return;
    total->peak_memory = worker->peak_memory;
    total->flags = (total->flags & ~(unsigned)DONE_TREE_MEMORY) | (worker->flags & DONE_TREE_MEMORY);
}

GroupOutcome probe_group_finish(ProbeGroup group, ExitCodeRule rule, Arena *arena) {
    if (group.count == 1) return (GroupOutcome){.outcome = probe_finish(group.items[0], arena)};
    Waiting waiting = {.group = group, .rule = rule, .arena = arena};
    waiting.outcomes = arena_allocate(arena, group.count * sizeof(Outcome));
    waiting.is_finished = arena_allocate(arena, group.count * sizeof(bool));
    finish_all(&waiting);

    Outcome total = waiting.outcomes[waiting.failed_worker];
    for (size_t i = 0; i < group.count; i++) add_worker(&total, &waiting.outcomes[i]);
    /* The message of a command that has run is the basis of its wall time. */
    bool has_run = total.ending < ENDED_NOT_STARTED;
    if (has_run) total.message = arena_format(arena, "the slowest of %zu workers", group.count);
    else total.message = arena_format(arena, "worker %zu: %s", waiting.failed_worker, total.message);
    return (GroupOutcome){total, waiting.failed_worker};
}
