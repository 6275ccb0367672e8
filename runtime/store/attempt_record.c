#include "store/attempt_record.h"

#include <math.h>

#include "probe/protocol.h"

enum { RECORD_TYPE = 1 };

static bool is_plain(const Trial *trial) {
    if (trial->status != STATUS_OK || trial->message || value_count(trial->files) || value_count(trial->warnings))
        return false;
    for (const Sample *sample = trial->samples; sample < trial->samples + trial->sample_count; sample++) {
        if (sample->text || sample->series || sample->summary || sample->is_not_finite || sample->is_exact)
            return false;
        if (!isnan(sample->min) || !isnan(sample->max)) return false;
    }
    return true;
}

bool attempt_is_plain(const CaseTrial *trials, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!is_plain(trials[i].trial)) return false;
    return true;
}

typedef union {
    double number;
    uint64_t bits;
} Figure;

static void add_optional_text(Frame *frame, const char *text) { frame_add_text(frame, text ? text : ""); }

static const char *optional_text(Frame *frame) {
    const char *text = frame_text(frame);
    return *text ? text : NULL;
}

static void add_sample(Frame *frame, const Sample *sample) {
    frame_add_text(frame, sample->metric);
    add_optional_text(frame, sample->unit);
    add_optional_text(frame, better_name(sample->better));
    add_optional_text(frame, origin_name(sample->origin));
    add_optional_text(frame, sample->basis);
    frame_add_number(frame, (Figure){.number = sample->value}.bits);
}

static Sample read_sample(Frame *frame) {
    Sample sample = sample_new(frame_text(frame), NULL, BETTER_UNKNOWN, ORIGIN_UNKNOWN, NAN);
    sample.unit = optional_text(frame);
    sample.better = better_from_name(optional_text(frame));
    sample.origin = origin_from_name(optional_text(frame));
    sample.basis = optional_text(frame);
    sample.value = (Figure){.bits = frame_number(frame)}.number;
    return sample;
}

void attempt_record_write(Buffer *out, const CaseTrial *trials, size_t count, int64_t first_row, const char *log) {
    Frame frame = {0};
    size_t start = frame_begin(&frame, (FrameType)RECORD_TYPE);
    const Trial *own = trials->trial;
    frame_add_number(&frame, (uint64_t)own->number);
    frame_add_number(&frame, (uint64_t)own->attempt);
    frame_add_number(&frame, (uint64_t)own->started);
    add_optional_text(&frame, log);
    frame_add_number(&frame, count);
    for (size_t i = 0; i < count; i++) {
        const Trial *trial = trials[i].trial;
        frame_add_number(&frame, (uint64_t)(trials[i].owner->row - first_row));
        frame_add_number(&frame, (uint64_t)trial->exit_code);
        frame_add_number(&frame, trial->sample_count);
        for (size_t j = 0; j < trial->sample_count; j++) add_sample(&frame, &trial->samples[j]);
    }
    frame_end(&frame, start);
    if (frame.is_broken) memory_run_out();
    buffer_add(out, frame.bytes, frame.length);
    free(frame.bytes);
}

size_t attempt_record_read(const Buffer *records, size_t *offset, int64_t first_row, Arena *arena, CaseTrial **trials) {
    Frame frame = {.bytes = (unsigned char *)records->data, .length = records->length, .position = *offset};
    uint64_t length = frame_number(&frame);
    if (frame.is_broken || length > frame.length - frame.position) return 0;
    *offset = frame.length = frame.position + (size_t)length;
    if (frame_number(&frame) != RECORD_TYPE) return 0;
    Trial shared = {.status = STATUS_OK};
    shared.number = (int)frame_number(&frame);
    shared.attempt = (int)frame_number(&frame);
    shared.started = (int64_t)frame_number(&frame);
    shared.log = optional_text(&frame);
    size_t count = 0;
    for (uint64_t wanted = frame_number(&frame); count < wanted && !frame.is_broken;) {
        CaseTrial entry = {arena_allocate(arena, sizeof(Case)), arena_allocate(arena, sizeof(Trial))};
        entry.owner->row = (int64_t)((uint64_t)first_row + frame_number(&frame));
        *entry.trial = shared;
        entry.trial->exit_code = (int)frame_number(&frame);
        for (uint64_t left = frame_number(&frame); left && !frame.is_broken; left--)
            trial_add_sample(arena, entry.trial, read_sample(&frame));
        *ARENA_APPEND(arena, *trials, count) = entry;
    }
    return frame.is_broken ? 0 : count;
}
