#include "commands/invocation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

const Flag COMMON_FLAGS[] = {
    {"workspace", 0, TAKES_VALUE, "DIR", "where results are stored (default: $TARE_WORKSPACE, or .tare)"},
    {"help", 'h', TAKES_NOTHING, NULL, "show this help"},
    {0},
};

Invocation invocation_new(Arena *arena) {
    return (Invocation){.arena = arena, .flags = value_map(arena), .words = value_list(arena)};
}

static const Flag *find_among(Arena *arena, const Flag *flags, Nearest *nearest) {
    const char *wanted = nearest->wanted;
    for (const Flag *flag = flags; flag && flag->name; flag++) {
        const char *spelling = arena_format(arena, "--%s", flag->name);
        if (text_equal(spelling, wanted) || (flag->letter && wanted[1] == flag->letter)) return flag;
        nearest_offer(nearest, spelling);
    }
    return NULL;
}

const Flag *invocation_find_flag(Invocation *invocation, const Subcommand *command, const char *spelling) {
    Nearest nearest = {.wanted = spelling};
    const Flag *found = find_among(invocation->arena, COMMON_FLAGS, &nearest);
    for (size_t i = 0; !found && i < COUNT_OF(command->flags); i++)
        found = find_among(invocation->arena, command->flags[i], &nearest);
    if (found) return found;
    fail_input(&invocation->error, "`tare %s` has no flag %s", command->name, spelling);
    nearest_hint(&nearest, &invocation->error);
    for (const char *const *foreign = command->foreign_flags; foreign && *foreign; foreign += 2)
        if (text_equal(*foreign, spelling)) error_hint(&invocation->error, "%s", foreign[1]);
    return NULL;
}

/* NULL unless the value is KEY=VALUE, or is a pair already. */
static const Value *as_pair(Arena *arena, const Value *value) {
    if (value_is(value, VALUE_MAP)) return value;
    if (!value_is(value, VALUE_TEXT)) return NULL;
    const char *equals = strchr(value->text, '=');
    if (!equals || equals == value->text) return NULL;
    Value *pair = value_map(arena);
    value_put_text(pair, arena_bytes(arena, value->text, (size_t)(equals - value->text)), equals + 1);
    return pair;
}

/* NULL for an empty text. A script may give `-r json=FILE` as a pair too. */
static const Value *as_text(Arena *arena, const Value *value) {
    const char *text = value_to_text(arena, value);
    if (value_is(value, VALUE_MAP) && value_count(value))
        text = arena_format(arena, "%s=%s", value_key_at(value, 0)->text, text);
    return *text ? value_text(arena, text) : NULL;
}

size_t flag_word_count(const Flag *flag) {
    if (flag->takes == TAKES_THREE) return 3;
    return flag->takes == TAKES_TWO ? 2 : 1;
}

bool invocation_add_flag(Invocation *invocation, const Flag *flag, const Value *value) {
    Arena *arena = invocation->arena;
    if (flag->takes == TAKES_NOTHING && value) return fail_input(&invocation->error, "--%s takes no value", flag->name);
    if (flag->takes == TAKES_PAIR) value = as_pair(arena, value);
    else if (flag->takes >= TAKES_TWO) value = value_count(value) == flag_word_count(flag) ? value : NULL;
    else if (flag->takes != TAKES_WORDS || !value_is(value, VALUE_LIST)) value = as_text(arena, value);
    if (!value && (flag->takes == TAKES_NOTHING || flag->takes == TAKES_MAYBE_RUN)) value = value_text(arena, "");
    if (!value) return fail_input(&invocation->error, "--%s needs %s", flag->name, flag->value_name);

    if (!flag_is_given(invocation, flag->name)) value_put(invocation->flags, flag->name, value_list(arena));
    value_push((Value *)value_get(invocation->flags, flag->name), value);
    return true;
}

bool invocation_complete(Invocation *invocation, const Subcommand *command) {
    const char *workspace = flag_text(invocation, "workspace");
    if (!workspace) workspace = getenv("TARE_WORKSPACE");
    invocation->workspace = workspace && *workspace ? workspace : ".tare";

    size_t count = invocation->words->length;
    if (count >= command->min_words && count <= command->max_words) return true;
    fail_input(&invocation->error, "too %s arguments; usage: tare %s %s", count < command->min_words ? "few" : "many",
               command->name, command->usage);
    return error_hint(&invocation->error, "`tare %s --help` has examples", command->name);
}

bool flag_is_given(const Invocation *invocation, const char *name) { return value_get(invocation->flags, name); }

const Value *flag_list(const Invocation *invocation, const char *name) {
    const Value *values = value_get(invocation->flags, name);
    return values ? values : value_list(invocation->arena);
}

const Value *flag_last(const Invocation *invocation, const char *name) {
    const Value *values = value_get(invocation->flags, name);
    return values ? value_at(values, values->length - 1) : NULL;
}

const char *flag_text(const Invocation *invocation, const char *name) {
    const Value *last = flag_last(invocation, name);
    return last ? last->text : NULL;
}

Value *flag_pairs(const Invocation *invocation, const char *name) {
    const Value *given = flag_list(invocation, name);
    Value *pairs = value_map(invocation->arena);
    for (size_t i = 0; i < given->length; i++) {
        const Value *pair = value_at(given, i);
        for (size_t j = 0; j < pair->length; j++) value_set(pairs, value_key_at(pair, j), value_at(pair, j));
    }
    return pairs;
}

Value *flag_text_pairs(const Invocation *invocation, const char *name) {
    return value_to_texts(invocation->arena, flag_pairs(invocation, name));
}

bool flag_count(Invocation *invocation, const char *name, double maximum, double *number) {
    const char *text = flag_text(invocation, name);
    if (!text) return true;
    if (number_parse(text, number) && number_is_integer(*number) && *number >= 0 && *number <= maximum) return true;
    return fail_input(&invocation->error, "--%s must be a whole number from 0 to %.0f, but is \"%s\"", name, maximum,
                      text);
}

bool flag_run_selection(Invocation *invocation, RunSelection *selection) {
    *selection = (RunSelection){.labels = flag_text_pairs(invocation, "label"), .since = INT64_MIN};
    const char *text = flag_text(invocation, "since");
    if (!text) return true;
    selection->since = clock_parse(text);
    if (selection->since) return true;
    double seconds;
    /* A bare number, such as a year, would be taken for seconds. */
    if (number_parse(text, &seconds) || !units_parse(text, "s", &seconds) || seconds < 0)
        return fail_input(&invocation->error, "--since must be such as 7d, 12h or 2026-01-31, but is \"%s\"", text);
    selection->since = clock_now() - (int64_t)(fmin(seconds, 1e10) * 1e6);
    return true;
}

const Value *flag_typed_value(Invocation *invocation, const char *flag, const Value *given, const char *openers) {
    if (!value_is_scalar(given)) return given;
    Arena *arena = invocation->arena;
    const char *text = value_to_text(arena, given);
    if (!*text) return value_text(arena, text);
    bool is_yaml = strchr(openers, *text) && text_ends(text, *text == '[' ? "]" : "}");
    if (!is_yaml) return value_word(arena, text, strlen(text));
    Source *source = arena_allocate(arena, sizeof *source);
    *source = (Source){flag, text, strlen(text)};
    return yaml_read(arena, source, &(Budget){0}, &invocation->error);
}

int invocation_fail(const Invocation *invocation) { return error_print(&invocation->error); }

int invocation_print(Invocation *invocation, Buffer *text) {
    bool ok = write_stream(STDOUT_FILENO, text->data, text->length, &invocation->error);
    buffer_free(text);
    return ok ? 0 : invocation_fail(invocation);
}
