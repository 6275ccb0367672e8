#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/command.h"

const Flag COMMON_FLAGS[] = {
    {"workspace", 0, TAKES_VALUE, "DIR", "where results are stored (default: $TARE_WORKSPACE, or .tare)"},
    {"help", 'h', TAKES_NOTHING, NULL, "show this help"},
    {0},
};

/* `word` starts with a dash. Sets *value to what is joined to the flag, or NULL. */
static const Flag *find_flag(const CommandLine *command, const char *word, const char **value, Invocation *invocation) {
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    *value = word[length] ? word + length + is_long : NULL;
    Nearest nearest = {.wanted = arena_bytes(invocation->arena, word, strcspn(word, "="))};
    for (size_t i = 0; i <= COUNT_OF(command->flags); i++) {
        for (const Flag *flag = i ? command->flags[i - 1] : COMMON_FLAGS; flag && flag->name; flag++) {
            const char *spelt = arena_format(invocation->arena, "--%s", flag->name);
            if (is_long ? !strcmp(spelt, nearest.wanted) : flag->letter == word[1]) return flag;
            nearest_offer(&nearest, spelt);
        }
    }
    fail_input(&invocation->error, "`tare %s` has no flag %s", command->name, nearest.wanted);
    nearest_hint(&nearest, &invocation->error);
    return NULL;
}

static bool add_flag(Invocation *invocation, const Flag *flag, const char *value) {
    Error *error = &invocation->error;
    if (flag->takes == TAKES_NOTHING && value) return fail_input(error, "--%s takes no value", flag->name);
    if (flag->takes == TAKES_VALUE && !(value && *value))
        return fail_input(error, "--%s needs %s", flag->name, flag->value_name);
    if (flag->takes == TAKES_PAIR && !(value && *value != '=' && strchr(value, '=')))
        return fail_input(error, "--%s needs %s", flag->name, flag->value_name);
    if (!value_get(invocation->flags, flag->name))
        value_put(invocation->flags, flag->name, value_list(invocation->arena));
    value_push_text((Value *)value_get(invocation->flags, flag->name), value ? value : "");
    return true;
}

bool flags_parse(const CommandLine *command, const char *const *arguments, Invocation *invocation) {
    for (bool takes_flags = true; *arguments; arguments++) {
        const char *word = *arguments, *next = arguments[1], *value;
        if (takes_flags && !strcmp(word, "--")) {
            takes_flags = false;
        } else if (!takes_flags || word[0] != '-' || !word[1]) {
            value_push_text(invocation->words, word);
            takes_flags &= !command->passes_rest;
        } else {
            const Flag *flag = find_flag(command, word, &value, invocation);
            if (!flag) return false;
            bool wants_next = flag->takes == TAKES_MAYBE_RUN ? next && *next != '-' && file_size(next) < 0
                                                             : flag->takes != TAKES_NOTHING;
            if (!value && next && wants_next) value = *++arguments;
            if (!add_flag(invocation, flag, value)) return false;
        }
    }
    size_t count = invocation->words->length;
    if (flag_text(invocation, "help") || (count >= command->min_words && count <= command->max_words)) return true;
    fail_input(&invocation->error, "too %s arguments; usage: tare %s %s", count < command->min_words ? "few" : "many",
               command->name, command->usage);
    return error_hint(&invocation->error, "`tare %s --help` has examples", command->name);
}

const Value *flag_list(const Invocation *invocation, const char *name) {
    const Value *values = value_get(invocation->flags, name);
    return values ? values : value_list(invocation->arena);
}

const char *flag_text(const Invocation *invocation, const char *name) {
    const Value *values = flag_list(invocation, name);
    return values->length ? value_at(values, values->length - 1)->text : NULL;
}

Value *flag_pairs(const Invocation *invocation, const char *name) {
    const Value *values = flag_list(invocation, name);
    Value *pairs = value_map(invocation->arena);
    for (size_t i = 0; i < values->length; i++) {
        const char *pair = value_at(values, i)->text;
        value_put_text(pairs, arena_bytes(invocation->arena, pair, strcspn(pair, "=")), strchr(pair, '=') + 1);
    }
    return pairs;
}

bool flag_count(Invocation *invocation, const char *name, double maximum, double *number) {
    const char *text = flag_text(invocation, name);
    return !text || (number_parse(text, number) && number_is_integer(*number) && *number >= 0 && *number <= maximum) ||
           fail_input(&invocation->error, "--%s must be a whole number from 0 to %.0f, but is \"%s\"", name, maximum,
                      text);
}
