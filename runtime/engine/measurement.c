#include "engine/measurement.h"

#include "engine/instruments.h"
#include "metrics/records.h"

/* The timed figures are sound whatever becomes of this attempt, so its failure costs only the instrument's readings. */
static void add_instrument_attempt(TrialBuilder *builder, AttemptSpec spec, const Value *instrument) {
    Arena *arena = builder->arena;
    Value *names = value_list(arena);
    if (builder->settings->wrap) value_push_text(names, "wrap");
    value_push(names, instrument);
    spec.purpose = ATTEMPT_OF_INSTRUMENT;
    spec.instruments = names;
    AttemptResult result = attempt_run(spec, arena);

    Trial *trial = &builder->own->trial;
    const Trial *extra = &result.builder->own->trial;
    warnings_add_all(trial->warnings, extra->warnings);
    for (size_t i = 0; i < extra->files->length; i++) value_push(trial->files, value_at(extra->files, i));
    /* Marked as interrupted, the whole trial is run again by --resume, and then has its readings. */
    if (extra->status == STATUS_INTERRUPTED) {
        trial_fail_once(trial, extra->status, extra->message);
        return;
    }
    const char *problem = extra->message;
    Error error;
    if (extra->status == STATUS_OK &&
        !(records_add_readings(builder, result.readings, &error) && trial_builder_reduce(builder, &error)))
        problem = error.message;
    if (!problem) problem = builder->reported_error;
    builder->reported_error = NULL;
    if (problem)
        warnings_add(trial->warnings,
                     arena_format(arena, "the instrument \"%s\" gave no readings: %s", instrument->text, problem));
}

TrialBuilder *measure_trial(ClassInstance *instance, const PlannedCase *planned, int number, Arena *arena) {
    const Settings *settings = &planned->method->settings;
    InstrumentChoice choice;
    Error error;
    if (!instruments_choose(instance->session, settings, arena, &choice, &error)) {
        TrialBuilder *unrun = trial_builder_new(arena, settings);
        unrun->own->trial.number = number;
        trial_fail_once(&unrun->own->trial, STATUS_ERROR, arena_text(arena, error.message));
        return unrun;
    }
    AttemptSpec spec = {.purpose = number ? ATTEMPT_TIMED : ATTEMPT_WARM_UP,
                        .instance = instance,
                        .planned = planned,
                        .number = number,
                        .probes = &instance->session->probes,
                        .instruments = choice.beside_timing};
    TrialBuilder *builder = attempt_run(spec, arena).builder;
    if (spec.purpose == ATTEMPT_WARM_UP) return builder;
    for (size_t i = 0; builder->own->trial.status == STATUS_OK && i < value_count(choice.disturbing); i++)
        add_instrument_attempt(builder, spec, value_at(choice.disturbing, i));
    return builder;
}
