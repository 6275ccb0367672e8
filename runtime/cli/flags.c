#include "cli/flags.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

/* The value that is joined to a flag, as in `--trials=3` or `-rjson`. NULL if there is none. */
static const char *joined_value(const char *word) {
    if (word[1] != '-') return word[2] ? word + 2 : NULL;
    const char *equals = strchr(word, '=');
    return equals ? equals + 1 : NULL;
}

static bool takes_next_word(const Flag *flag, const char *next) {
    if (!next || flag->takes == TAKES_NOTHING) return false;
    if (flag->takes == TAKES_MAYBE_RUN) return *next != '-' && file_size(next) < 0;
    return true;
}

/* Reads the flag at `arguments`, and gives the number of words that it takes. That is 0 on failure. */
static size_t read_flag(const Subcommand *command, const char *const *arguments, Invocation *invocation) {
    Arena *arena = invocation->arena;
    const char *word = arguments[0];
    const Flag *flag = invocation_find_flag(invocation, command, arena_bytes(arena, word, strcspn(word, "=")));
    if (!flag) return 0;
    const char *value = joined_value(word);
    size_t used = 1;
    if (flag_word_count(flag) > 1) {
        Value *words = value_list(arena);
        if (value) value_push_text(words, value);
        while (words->length < flag_word_count(flag) && arguments[used]) value_push_text(words, arguments[used++]);
        return invocation_add_flag(invocation, flag, words) ? used : 0;
    }
    if (!value && takes_next_word(flag, arguments[1])) value = arguments[used++];
    return invocation_add_flag(invocation, flag, value ? value_text(arena, value) : NULL) ? used : 0;
}

bool flags_parse(const Subcommand *command, const char *const *arguments, Invocation *invocation) {
    bool takes_flags = true;
    while (*arguments) {
        const char *word = *arguments;
        size_t used = 1;
        if (takes_flags && text_equal(word, "--")) {
            takes_flags = false;
        } else if (takes_flags && word[0] == '-' && word[1]) {
            used = read_flag(command, arguments, invocation);
            if (!used) return false;
        } else {
            value_push_text(invocation->words, word);
            if (command->passes_rest) takes_flags = false;
        }
        arguments += used;
    }
    return true;
}
