#include "cluster/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"

/* The first trial is of the line's own case. Each of the others says which child it is of. */
static Value *attempt_to_value(Arena *arena, const Change *change) {
    Value *trials = value_list(arena);
    for (size_t i = 0; i < change->trial_count; i++) {
        const Case *owner = change->trials[i].owner;
        Value *trial = trial_to_value(arena, change->trials[i].trial, NULL);
        value_push(trials, trial);
        if (i == 0) continue;
        value_put_text(trial, "method", owner->method);
        value_put(trial, "params", owner->params);
        value_put(trial, "extra", owner->extra);
    }
    return trials;
}

static const CaseTrial *attempt_from_value(Arena *arena, const Value *encoded, Case *target) {
    CaseTrial *trials = arena_allocate(arena, encoded->length * sizeof *trials);
    for (size_t i = 0; i < encoded->length; i++) {
        const Value *item = value_at(encoded, i);
        trials[i] = (CaseTrial){target, arena_allocate(arena, sizeof(Trial))};
        *trials[i].trial = trial_from_value(arena, item);
        if (i == 0) continue;
        trials[i].owner = arena_allocate(arena, sizeof(Case));
        *trials[i].owner = case_child(arena, target, value_to_text(arena, value_get(item, "method")),
                                      value_get(item, "params"), value_get(item, "extra"));
    }
    return trials;
}

static Value *change_to_value(Arena *arena, const Change *change) {
    Value *line = value_map(arena);
    if (change->target) value_put_text(line, "case", variant_label(arena, change->target->id, change->target->variant));
    switch (change->kind) {
    case CHANGE_RUN_WARNING:
    case CHANGE_CASE_WARNING: value_put_text(line, "warning", change->message); break;
    case CHANGE_DEVICE_FACTS: value_put(line, "facts", change->facts); break;
    case CHANGE_ATTEMPT: value_put(line, "attempt", attempt_to_value(arena, change)); break;
    case CHANGE_PLANNED: value_put_number(line, "planned", change->planned); break;
    case CHANGE_PROFILE: value_put(line, "profile", profile_to_value(arena, change->profile)); break;
    case CHANGE_CASE_FINISHED: value_put_text(line, "finished", "yes"); break;
    case CHANGE_CASE_STATUS:
        value_put_text(line, "status", status_name(change->status));
        value_put_text(line, "message", change->message);
        value_put_text(line, "log", change->log);
    }
    return line;
}

static bool read_case_change(Arena *arena, const Value *line, Change *change) {
    if (value_count(value_get(line, "attempt"))) {
        change->kind = CHANGE_ATTEMPT;
        change->trials = attempt_from_value(arena, value_get(line, "attempt"), change->target);
        change->trial_count = value_get(line, "attempt")->length;
        return change->trials->trial->status != STATUS_NONE;
    }
    if (value_get(line, "status")) {
        change->kind = CHANGE_CASE_STATUS;
        change->status = status_from_name(value_get_text(line, "status"));
        change->message = value_get_text(line, "message");
        change->log = value_get_text(line, "log");
        return true;
    }
    if (value_get(line, "planned")) {
        change->kind = CHANGE_PLANNED;
        change->planned = (int)value_get_number(line, "planned", 0);
        return true;
    }
    if (value_get(line, "profile")) {
        change->kind = CHANGE_PROFILE;
        change->profile = profile_from_value(arena, value_get(line, "profile"));
        return change->profile;
    }
    if (value_get(line, "finished")) {
        change->kind = CHANGE_CASE_FINISHED;
        return true;
    }
    change->kind = CHANGE_CASE_WARNING;
    change->message = value_get_text(line, "warning");
    return change->message;
}

bool change_from_value(Arena *arena, const Value *line, Case *target, const char *device, Change *change) {
    *change = (Change){.target = target};
    if (target) return read_case_change(arena, line, change);
    if (value_get(line, "facts")) {
        *change = (Change){.kind = CHANGE_DEVICE_FACTS, .device = device, .facts = value_get(line, "facts")};
        return true;
    }
    *change = (Change){.kind = CHANGE_RUN_WARNING, .message = value_get_text(line, "warning")};
    return change->message;
}

const char *journal_line_case(const Value *line) { return value_get_text(line, "case"); }
bool journal_line_is_done(const Value *line) { return value_get(line, "done"); }

static void add_line(Buffer *out, const Value *line) {
    json_write(out, line, 0);
    buffer_add_byte(out, '\n');
}

void journal_of_case_tree(const CaseTree *tree, Buffer *out) {
    Case *parent = tree->cases;
    if (!parent->trial_count) return;
    CaseTrial *trials = arena_allocate(tree->arena, tree->count * sizeof *trials);
    size_t *next_trial = arena_allocate(tree->arena, tree->count * sizeof *next_trial); /* of each case */
    for (size_t i = 0; i < parent->trial_count; i++) {
        const Trial *attempt = &parent->trials[i];
        Change change = {.kind = CHANGE_ATTEMPT, .target = parent, .trials = trials};
        for (size_t j = 0; j < tree->count; j++) {
            if (next_trial[j] == tree->cases[j].trial_count) continue;
            Trial *own = &tree->cases[j].trials[next_trial[j]];
            if (own->number != attempt->number || own->attempt != attempt->attempt) continue;
            trials[change.trial_count++] = (CaseTrial){&tree->cases[j], own};
            next_trial[j]++;
        }
        add_line(out, change_to_value(tree->arena, &change));
    }
    Change planned = {.kind = CHANGE_PLANNED, .target = parent, .planned = parent->planned};
    add_line(out, change_to_value(tree->arena, &planned));
}

/* Frees the line's arena. */
static bool append_line(const char *path, Value *line, Error *error) {
    Buffer text = {0};
    add_line(&text, line);
    arena_free(line->arena);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    bool ok = descriptor >= 0 && write_all(descriptor, text.data, text.length) && fdatasync(descriptor) == 0;
    if (!ok) fail_system(error, "cannot write %s: %m", path);
    if (descriptor >= 0) close(descriptor);
    buffer_free(&text);
    return ok;
}

bool journal_append(const char *path, const Change *change, Error *error) {
    return append_line(path, change_to_value(arena_new(), change), error);
}

bool journal_append_done(const char *path, Error *error) {
    Value *line = value_map(arena_new());
    value_put(line, "done", value_flag(line->arena, true));
    return append_line(path, line, error);
}
