#include "cluster/merge.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "cluster/journal.h"

Merger merger_new(Arena *arena, Worker *worker) {
    Merger merger = {worker, names_new(arena)};
    for (size_t i = 0; i < worker->task_count; i++) {
        const Case *stored = &worker->tasks[i].stored;
        names_add(merger.labels, variant_label(arena, stored->id, stored->variant));
    }
    return merger;
}

/* An interrupted attempt gives way to another with the same numbers. */
static bool is_stored(const Worker *worker, const Task *task, const Trial *trial) {
    LastAttempt last = recorder_last_attempt(worker->recorder, &task->stored, trial->number);
    return trial_is_stored(trial, last.attempt, last.status);
}

static void merge_case_change(const Worker *worker, Task *task, Change change) {
    if (change.kind == CHANGE_ATTEMPT) {
        const Trial *trial = change.trials->trial;
        if (is_stored(worker, task, trial)) return;
        if (trial->attempt == 1 && trial->number <= task->expected_trials) meter_count_one(worker->meter, 0);
    }
    if (change.kind == CHANGE_CASE_FINISHED) {
        if (task->is_done) return;
        task->is_done = true;
    }
    recorder_apply(worker->recorder, change);
}

static void merge_line(const Merger *merger, const Value *line, Arena *arena) {
    const Worker *worker = merger->worker;
    Change change;
    if (!journal_line_case(line)) {
        if (change_from_value(arena, line, NULL, worker->device.name, &change))
            recorder_apply(worker->recorder, change);
        return;
    }
    size_t position = names_find(merger->labels, journal_line_case(line));
    if (position == NOT_FOUND) return;
    Task *task = &worker->tasks[position];
    if (change_from_value(arena, line, &task->stored, worker->device.name, &change))
        merge_case_change(worker, task, change);
}

/* A line that is not whole, or is no JSON, may be one that a network's disk has not shown all of yet. */
bool merge_journal(const Merger *merger, const char *path, int64_t *offset) {
    FILE *file = fopen(path, "re");
    if (!file) return false;
    Arena *arena = arena_new();
    char *text = NULL;
    size_t capacity = 0;
    bool is_done = false;
    bool can_read = fseeko(file, *offset, SEEK_SET) == 0;
    while (can_read) {
        ssize_t length = getline(&text, &capacity, file);
        if (length <= 0 || text[length - 1] != '\n') break;
        const Value *line = json_parse(arena, text, (size_t)length, &(Error){0});
        if (!line) break;
        merge_line(merger, line, arena);
        if (journal_line_is_done(line)) is_done = true;
        *offset += length;
        arena_reset(arena);
    }
    free(text);
    arena_free(arena);
    fclose(file);
    return is_done;
}
