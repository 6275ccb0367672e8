#include "engine/instruments.h"

#include <math.h>

#include "base/interrupt.h"
#include "plan/shell.h"

static const Value *call(const DeviceSession *session, const char *function, const Value *first, const Value *second,
                         Arena *arena, Error *error) {
    const Value *arguments[] = {first, second, NULL};
    return session->recorder->config->lua.call_instruments(session->interpreter, function, arguments, arena, error);
}

static void add_names(Value *names, const Value *more) {
    for (size_t i = 0; i < value_count(more); i++) value_push(names, value_at(more, i));
}

bool instruments_choose(DeviceSession *session, const PlannedCase *planned, Arena *arena, InstrumentChoice *choice,
                        Error *error) {
    const Settings *settings = &planned->method->settings;
    *choice = (InstrumentChoice){0};
    /* Most trials have none, and must not pay for a call into Lua. */
    if (!settings->wrap && !value_count(session->instruments) && !value_count(settings->measure)) return true;
    Value *always = value_list(arena), *wanted = value_map(arena);
    if (settings->wrap) value_push_text(always, "wrap");
    add_names(always, session->instruments);
    value_put(wanted, "always", always);
    value_put(wanted, "measure", settings->measure);
    value_put(wanted, "is_in_duet", value_flag(arena, planned_is_duet(planned)));
    const Value *sorted =
        call(session, "choose", wanted, settings->measure ? session_counters(session) : NULL, arena, error);
    *choice = (InstrumentChoice){value_get(sorted, "beside_timing"), value_get(sorted, "disturbing")};
    return sorted;
}

static Value *describe_trial(Arena *arena, const PlannedCase *planned, int number) {
    const Settings *settings = &planned->method->settings;
    Value *trial = value_map(arena);
    value_put_text(trial, "case", planned->id);
    value_put_text(trial, "variant", settings->variant->name);
    value_put_number(trial, "number", number);
    value_put(trial, "params", value_spelt(arena, planned->params));
    value_put(trial, "vars", value_spelt(arena, settings->vars));
    return trial;
}

bool instrument_wants_attempt(DeviceSession *session, const Value *name, const PlannedCase *planned, int trial_number,
                              int attempts_so_far, Arena *arena) {
    Value *trial = describe_trial(arena, planned, trial_number);
    value_put(trial, "is_only", value_flag(arena, planned->method->settings.trials.most == 1));
    value_put_number(trial, "attempts", attempts_so_far);
    const Value *answer = call(session, "wants_attempt", name, trial, arena, &(Error){0});
    return answer ? answer->number != 0 : !attempts_so_far;
}

static void fail_trial(const Instruments *instruments, const char *problem) {
    trial_fail_once(instruments->trial, interrupt_signal() ? STATUS_INTERRUPTED : STATUS_ERROR,
                    arena_text(instruments->context->arena, problem));
}

/* Calls all the instruments, and takes what they return: `warnings`, `metrics` and the first `problem`. */
static const Value *consult(Instruments *instruments, const char *function, const Value *first, const Value *second) {
    Error error;
    const Value *notes = call(instruments->session, function, first, second, instruments->context->arena, &error);
    if (!notes) fail_trial(instruments, error.message);
    if (value_get_text(notes, "problem")) fail_trial(instruments, value_get_text(notes, "problem"));
    warnings_add_all(instruments->trial->warnings, value_get(notes, "warnings"));
    add_names(instruments->readings, value_get(notes, "metrics"));
    return notes;
}

void instruments_before(Instruments *instruments, const Value *names, const PlannedCase *planned, const char *log) {
    if (!value_count(names) && !instruments->session->has_trial_hooks) return;
    const StepContext *context = instruments->context;
    Arena *arena = context->arena;
    Value *trial = describe_trial(arena, planned, instruments->trial->number);
    value_put_number(trial, "usual_seconds", instruments->usual_seconds ? instruments->usual_seconds : NAN);
    value_put(trial, "is_timed", value_flag(arena, instruments->is_timed));
    value_put(trial, "is_in_duet", value_flag(arena, instruments->is_in_duet));
    value_put_text(trial, "log", log);
    value_put_text(trial, "output_dir", context->host.output_directory);

    instruments->readings = value_list(arena);
    const Value *notes = consult(instruments, "before", trial, names ? names : value_list(arena));
    instruments->handle = value_get(notes, "handle");
    instruments->wraps = value_get_flag(notes, "wraps", false);
    instruments->reads_counters = value_get_flag(notes, "reads_counters", false);
    instruments->slowdown = value_get_number(notes, "slowdown", 1);
}

bool instruments_wrap(Instruments *instruments, const Step *step, Command *command) {
    if (!instruments->wraps) return true;
    const StepContext *context = instruments->context;
    const Location *location = step_location(context, step);
    Arena *arena = context->arena;
    Value *described = value_map(arena);
    value_put(described, "words", value_from_words(arena, command->arguments));
    value_put_text(described, "output_dir", location->output_directory);
    value_put_number(described, "number", (double)(step - context->settings->run.items) + 1);
    value_put(described, "is_remote", value_flag(arena, location->is_remote));
    if (context->settings->wrap) value_put(described, "wrap", command_words(&location->scope, context->settings->wrap));

    const Value *words = value_get(consult(instruments, "wrap", instruments->handle, described), "words");
    if (words) command->arguments = value_to_words(arena, words);
    return words;
}

void instruments_after(Instruments *instruments, const Outcome *total) {
    if (!instruments->handle) return;
    Arena *arena = instruments->context->arena;
    Value *ending = value_map(arena);
    value_put(ending, "has_passed", value_flag(arena, instruments->trial->status == STATUS_OK));
    value_put(ending, "counters", outcome_counters(arena, total));
    value_put(ending, "is_of_method", value_flag(arena, total->flags & DONE_METHOD));
    instruments->profile = value_get(consult(instruments, "after", instruments->handle, ending), "profile");
}
