#include "plan/words.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static const char *const KEYWORDS[] = {"if",    "then",  "else", "elif", "fi",   "do",     "done",     "case", "esac",
                                       "while", "until", "for",  "in",   "time", "select", "function", "!",    NULL};

/* Those that exist only in a shell, or that a small system has no program for. */
static const char *const BUILT_INS[] = {
    ".",      ":",     "alias",   "bg",   "break",  "cd",    "command", "continue", "eval",   "exec", "exit",
    "export", "fg",    "getopts", "hash", "jobs",   "kill",  "read",    "readonly", "return", "set",  "shift",
    "source", "times", "trap",    "type", "ulimit", "umask", "unalias", "unset",    "wait",   NULL};

bool word_needs_quotes(const char *word) {
    for (const char *at = word; *at; at++) /* A=1 could be an assignment, but --a=1 cannot */
        if (!isalnum((unsigned char)*at) && !(*at & 0x80) && !strchr("_-./:,+@%", *at) && (*at != '=' || *word != '-'))
            return true;
    return !*word || text_index(word, KEYWORDS) >= 0;
}

void word_add_quoted(Buffer *out, const char *word) {
    buffer_add_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'') buffer_add_text(out, "'\\''");
        else buffer_add_byte(out, *word);
    }
    buffer_add_byte(out, '\'');
}

char *words_join(Arena *arena, const char *const *words) {
    Buffer line = {0};
    for (size_t i = 0; words[i]; i++) {
        if (i) buffer_add_byte(&line, ' ');
        char *bare = arena_text(arena, words[i]); /* after the program, = and keywords mean nothing */
        for (char *equals = bare; i && (equals = strchr(equals, '='));) *equals = '_';
        if (word_needs_quotes(bare) && !(i && isalpha((unsigned char)*bare) && text_index(bare, KEYWORDS) >= 0))
            word_add_quoted(&line, words[i]);
        else buffer_add_text(&line, words[i]);
    }
    return buffer_finish(&line, arena);
}

/* Moves past one word. NULL if something in it needs a shell. */
static const char *read_word(const char *at, bool is_first, Buffer *word) {
    if (strchr("#~", *at)) return NULL;
    char quote = '\0';
    for (; *at && (quote || !strchr(" \t\n", *at)); at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? '\0' : *at);
            continue;
        }
        if (quote != '\'') {
            if (strchr(quote ? "$`" : "|&;<>()$`*?[{}", *at) || (is_first && !quote && *at == '=')) return NULL;
            if (*at == '\\' && (!at[1] || at[1] == '\n')) return NULL;
            if (*at == '\\' && (!quote || strchr("$`\"\\", at[1]))) at++;
        }
        buffer_add_byte(word, *at);
    }
    return quote ? NULL : at;
}

Value *words_split(Arena *arena, const char *command) {
    Value *words = value_list(arena);
    for (const char *at = command + strspn(command, " \t\n"); at[strspn(at, " \t\n")]; at += strspn(at, " \t")) {
        Buffer word = {0};
        at = *at == '\n' ? NULL : read_word(at, !words->length, &word);
        value_push_text(words, buffer_finish(&word, arena));
        if (!at) return NULL;
    }
    const char *program = words->length ? value_at(words, 0)->text : "";
    return text_index(program, KEYWORDS) >= 0 || text_index(program, BUILT_INS) >= 0 ? NULL : words;
}

Value *words_split_plainly(Arena *arena, const char *command) {
    Value *words = value_list(arena);
    for (const char *at = command; *(at += strspn(at, " \t\n"));) {
        Buffer word = {0};
        char quote = '\0';
        for (; *at && (quote || !strchr(" \t\n", *at)); at++) {
            bool escapes = *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1])));
            if (escapes) buffer_add_byte(&word, *++at);
            else if (*at == quote) quote = '\0';
            else if (!quote && (*at == '"' || *at == '\'')) quote = *at;
            else buffer_add_byte(&word, *at);
        }
        value_push_text(words, buffer_finish(&word, arena));
        if (quote) return NULL;
    }
    return words;
}
