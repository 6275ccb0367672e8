#include "engine/measurement.h"

#include "engine/instruments.h"
#include "metrics/records.h"

/* The timed figures are sound whatever becomes of this attempt, so its failure costs only the instrument's readings. */
static bool add_instrument_attempt(const Measurement *timed, const Value *instrument) {
    TrialBuilder *builder = timed->builder;
    Arena *arena = builder->arena;
    Value *names = value_list(arena);
    if (builder->settings->wrap) value_push_text(names, "wrap");
    value_push(names, instrument);
    AttemptSpec spec = {.purpose = ATTEMPT_OF_INSTRUMENT,
                        .instance = timed->instance,
                        .planned = timed->planned,
                        .number = builder->own->trial.number,
                        .probes = &timed->instance->session->probes,
                        .instruments = names};
    AttemptResult result;
    attempts_run(&spec, 1, arena, &result);

    Trial *trial = &builder->own->trial;
    const Trial *extra = &result.builder->own->trial;
    warnings_add_all(trial->warnings, extra->warnings);
    for (size_t i = 0; i < extra->files->length; i++) value_push(trial->files, value_at(extra->files, i));
    /* Marked as interrupted, the whole trial is run again by --resume, and then has its readings. */
    if (extra->status == STATUS_INTERRUPTED) {
        trial_fail_once(trial, extra->status, extra->message);
        return false;
    }
    const char *problem = extra->message;
    Error error;
    if (extra->status == STATUS_OK &&
        !(records_add_readings(builder, result.readings, &error) && trial_builder_reduce(builder, &error)))
        problem = error.message;
    if (!problem) problem = builder->reported_error;
    builder->reported_error = NULL;
    if (!problem) return true;
    const char *warning = arena_format(arena, "the instrument \"%s\" gave no readings: %s", instrument->text, problem);
    if (extra->log) value_push_text(trial->files, extra->log);
    warnings_add(trial->warnings, warning);
    return false;
}

void measure_with_instruments(const Measurement *timed) {
    enum { MOST_ATTEMPTS = 10 };
    const Trial *trial = &timed->builder->own->trial;
    for (size_t i = 0; trial->status == STATUS_OK && i < value_count(timed->disturbing); i++) {
        const Value *name = value_at(timed->disturbing, i);
        for (int attempts = 0; attempts < MOST_ATTEMPTS; attempts++) {
            if (!instrument_wants_attempt(timed->instance->session, name, timed->planned, trial->number, attempts,
                                          timed->builder->arena))
                break;
            if (!add_instrument_attempt(timed, name)) break;
        }
    }
}

static void fail_unrun(Measurement *sides, size_t count, int number, const Error *error, Arena *arena) {
    for (Measurement *side = sides; side < sides + count; side++) {
        side->builder = trial_builder_new(arena, &side->planned->method->settings);
        side->builder->own->trial.number = number;
        trial_fail_once(&side->builder->own->trial, STATUS_ERROR, arena_text(arena, error->message));
    }
}

void measure_timed(Measurement *sides, size_t count, int number, Arena *arena) {
    DeviceSession *session = sides->instance->session;
    AttemptSpec *specs = arena_allocate(arena, count * sizeof *specs);
    for (size_t i = 0; i < count; i++) {
        InstrumentChoice choice;
        Error error;
        if (!instruments_choose(session, sides[i].planned, arena, &choice, &error)) {
            fail_unrun(sides, count, number, &error, arena);
            return;
        }
        sides[i].disturbing = number ? choice.disturbing : NULL;
        specs[i] = (AttemptSpec){.purpose = number ? ATTEMPT_TIMED : ATTEMPT_WARM_UP,
                                 .instance = sides[i].instance,
                                 .planned = sides[i].planned,
                                 .number = number,
                                 .probes = session_trial_probes(session, i),
                                 .instruments = choice.beside_timing,
                                 .discards_output = sides[i].discards_output,
                                 .duet_size = number && planned_is_duet(sides[i].planned) ? count : 0};
    }
    AttemptResult *results = arena_allocate(arena, count * sizeof *results);
    attempts_run(specs, count, arena, results);
    for (size_t i = 0; i < count; i++) {
        sides[i].builder = results[i].builder;
        sides[i].unread_bytes = results[i].unread_bytes;
    }
}
