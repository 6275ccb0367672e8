#include "engine/merge.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "engine/journal.h"

Merger merger_new(Arena *arena, Worker *worker) {
    Merger merger = {worker, value_map(arena)};
    for (size_t i = 0; i < worker->task_count; i++) {
        const Case *subject = &worker->tasks[i].subject;
        value_put_number(merger.positions, variant_label(arena, subject->id, subject->variant), (double)i);
    }
    return merger;
}

static void merge_attempt(Shared *shared, Task *task, const Value *attempt, Arena *arena) {
    const Entry *entries = journal_entries(arena, attempt, &task->subject);
    if (!entries->trial->status || shared_has_attempt(shared, &task->subject, entries->trial)) return;
    shared_store_attempt(shared, entries, attempt->length);
    if (entries->trial->attempt == 1 && entries->trial->number <= task->expected) shared_count(shared, 1, 0);
}

static void merge_event(const Merger *merger, const Value *event, Arena *arena) {
    Shared *shared = merger->worker->shared;
    const char *label = value_get_text(event, "case"), *warning = value_get_text(event, "warning");
    if (!label && warning) shared_warn(shared, warning);
    if (value_get(event, "facts")) shared_add_facts(shared, merger->worker->device.name, value_get(event, "facts"));
    const Value *position = label ? value_get(merger->positions, label) : NULL;
    if (!position) return;
    Task *task = &merger->worker->tasks[(size_t)position->number];
    if (value_count(value_get(event, "attempt"))) merge_attempt(shared, task, value_get(event, "attempt"), arena);
    if (value_get(event, "status"))
        shared_set_status(shared, &task->subject, status_from_name(value_get_text(event, "status")),
                          value_get_text(event, "message"), value_get_text(event, "log"));
    if (warning) shared_warn_case(shared, &task->subject, warning);
    if (value_get(event, "planned"))
        shared_set_planned(shared, &task->subject, (int)value_get_number(event, "planned", 0));
    if (value_get(event, "finished") && !task->is_done) shared_finish_case(shared, &task->subject);
    task->is_done |= value_get(event, "finished") != NULL;
}

/* A line that is not whole, or is no JSON, may be one that a network's disk has not shown all of yet. */
bool merge_journal(const Merger *merger, const char *path, int64_t *offset) {
    FILE *file = fopen(path, "re");
    if (!file) return false;
    Arena *arena = arena_new();
    char *line = NULL;
    size_t capacity = 0;
    bool is_done = false, is_placed = fseeko(file, *offset, SEEK_SET) == 0;
    for (ssize_t length; is_placed && (length = getline(&line, &capacity, file)) > 0; arena_reset(arena)) {
        const Value *event = line[length - 1] == '\n' ? json_parse(arena, line, (size_t)length, &(Error){0}) : NULL;
        if (!event) break;
        merge_event(merger, event, arena);
        is_done |= value_get(event, "done") != NULL;
        *offset += length;
    }
    free(line);
    arena_free(arena);
    fclose(file);
    return is_done;
}
