#include "engine/journal.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "plan/plan.h"

Value *journal_event(Arena *arena, const Case *subject) {
    Value *event = value_map(arena);
    if (subject) value_put_text(event, "case", variant_label(arena, subject->id, subject->variant));
    return event;
}

/* A result's samples leave their units to their case's metrics. */
static Value *pack_entry(Arena *arena, Entry entry, bool is_child) {
    Value *packed = trial_to_value(arena, entry.trial);
    value_put_number(packed, "started", (double)entry.trial->started);
    for (const Sample *sample = entry.trial->samples;
         sample && sample < entry.trial->samples + entry.trial->sample_count; sample++) {
        Value *own = (Value *)value_get(value_get(packed, "samples"), sample->metric);
        value_put_text(own, "unit", sample->unit);
        value_put_text(own, "better", sample->better);
    }
    if (!is_child) return packed;
    value_put_text(packed, "method", entry.subject->method);
    value_put(packed, "params", entry.subject->params);
    value_put(packed, "extra", entry.subject->extra);
    return packed;
}

Value *journal_attempt(Arena *arena, const Entry *entries, size_t count) {
    Value *event = journal_event(arena, entries->subject), *attempt = value_list(arena);
    for (size_t i = 0; i < count; i++) value_push(attempt, pack_entry(arena, entries[i], i));
    value_put(event, "attempt", attempt);
    return event;
}

static const double *unpack_numbers(Arena *arena, const Value *list, size_t count) {
    double *numbers = list ? arena_allocate(arena, (count + 1) * sizeof *numbers) : NULL;
    for (size_t i = 0; list && i < count; i++)
        numbers[i] = value_is(value_at(list, i), VALUE_NUMBER) ? value_at(list, i)->number : NAN;
    return numbers;
}

static Value *unpack_texts(Arena *arena, const Value *list) {
    Value *texts = value_list(arena);
    for (size_t i = 0; i < value_count(list); i++) value_push_text(texts, value_to_text(arena, value_at(list, i)));
    return texts;
}

static Trial unpack_trial(Arena *arena, const Value *packed) {
    Trial trial = {
        .number = (int)value_get_number(packed, "number", 0),
        .attempt = (int)value_get_number(packed, "attempt", 1),
        .started = (int64_t)value_get_number(packed, "started", 0),
        .status = status_from_name(value_get_text(packed, "status")),
        .exit_code = (int)value_get_number(packed, "exit_code", NO_EXIT_CODE),
        .signal = value_get_text(packed, "signal"),
        .message = value_get_text(packed, "message"),
        .log = value_get_text(packed, "log"),
        .files = unpack_texts(arena, value_get(packed, "files")),
        .warnings = unpack_texts(arena, value_get(packed, "warnings")),
    };
    const Value *samples = value_get(packed, "samples");
    for (size_t i = 0; value_is(samples, VALUE_MAP) && i < samples->length; i++) {
        const Value *own = value_at(samples, i);
        size_t count = value_count(value_get(own, "series"));
        *ARENA_APPEND(arena, trial.samples, trial.sample_count) = (Sample){
            .metric = value_key_at(samples, i)->text,
            .unit = value_get_text(own, "unit"),
            .better = value_get_text(own, "better"),
            .value = value_get_number(own, "value", NAN),
            .text = value_get_text(own, "text"),
            .summary = value_get(own, "summary"),
            .basis = value_get_text(own, "basis"),
            .min = value_get_number(own, "min", NAN),
            .max = value_get_number(own, "max", NAN),
            .series = unpack_numbers(arena, value_get(own, "series"), count),
            .steps = unpack_numbers(arena, value_get(own, "steps"), count),
            .series_count = count,
        };
    }
    return trial;
}

Entry *journal_entries(Arena *arena, const Value *attempt, Case *subject) {
    Entry *entries = arena_allocate(arena, value_count(attempt) * sizeof *entries);
    for (size_t i = 0; i < value_count(attempt); i++) {
        const Value *packed = value_at(attempt, i);
        entries[i] = (Entry){i ? arena_allocate(arena, sizeof(Case)) : subject, arena_allocate(arena, sizeof(Trial))};
        *entries[i].trial = unpack_trial(arena, packed);
        if (i)
            *entries[i].subject = case_child(arena, subject, value_to_text(arena, value_get(packed, "method")),
                                             value_get(packed, "params"), value_get(packed, "extra"));
    }
    return entries;
}

void journal_of_family(const Family *family, Buffer *out) {
    Case *parent = family->cases;
    Entry *entries = arena_allocate(family->arena, family->count * sizeof *entries);
    size_t *next = arena_allocate(family->arena, family->count * sizeof *next);
    for (size_t i = 0; i < parent->trial_count; i++) {
        size_t count = 0;
        for (size_t j = 0; j < family->count; j++) {
            if (next[j] == family->cases[j].trial_count) continue;
            Trial *own = &family->cases[j].trials[next[j]];
            if (own->number != parent->trials[i].number || own->attempt != parent->trials[i].attempt) continue;
            entries[count++] = (Entry){&family->cases[j], own};
            next[j]++;
        }
        json_write(out, journal_attempt(family->arena, entries, count), 0);
        buffer_add_byte(out, '\n');
    }
    Value *event = journal_event(family->arena, parent);
    value_put_number(event, "planned", parent->planned);
    if (parent->trial_count) buffer_format(out, "%s\n", json_text(family->arena, event));
}

bool journal_append(const char *path, const Value *event, Error *error) {
    Buffer line = {0};
    json_write(&line, event, 0);
    buffer_add_byte(&line, '\n');
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    bool ok = (descriptor >= 0 && write_all(descriptor, line.data, line.length) && fdatasync(descriptor) == 0) ||
              fail_system(error, "cannot write %s: %m", path);
    if (descriptor >= 0) close(descriptor);
    buffer_free(&line);
    return ok;
}
