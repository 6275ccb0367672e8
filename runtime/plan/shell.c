/* Within plain quotes a value is quoted in place, which reads well. Once a script nests (substitutions, here-documents)
   this reader may differ from the shell about where it stands, so values go into variables at the script's start:
   the shell never reads what a variable holds as code. */
#include "plan/shell.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "plan/words.h"

enum { MAX_NESTING = 100, MAX_DOCUMENTS = 8 };
#define OWN_DELIMITER "TARE_END_OF_DOCUMENT"

typedef enum { IN_CODE, IN_SINGLE, IN_DOUBLE, IN_QUOTED_BRACES, IN_ARITHMETIC, IN_DOCUMENT } Context;

typedef struct {
    const char *delimiter;
    bool is_literal, strips_tabs;
} Document;

typedef struct {
    const Scope *scope;
    Buffer out, assignments;
    int variable_count, depth;
    bool has_nested;
    Document documents[MAX_DOCUMENTS]; /* begun on this line */
    size_t document_count;
} Writer;

static const char *render(Writer *writer, const char *at, Context context, char closer);

static const Value *value_here(const Writer *writer, const char *at, const char **end) {
    const char *name = placeholder_at(writer->scope->arena, at, end);
    return name ? scope_find(writer->scope, name) : NULL;
}

static bool ends_in_variable(const Buffer *out) {
    size_t at = out->length;
    while (at && (isalnum((unsigned char)out->data[at - 1]) || out->data[at - 1] == '_')) at--;
    return at && out->data[at - 1] == '$';
}

static void add_variable(Writer *writer, const char *text, Context context) {
    int number = ++writer->variable_count;
    buffer_format(&writer->assignments, "tare_%d=", number);
    word_add_quoted(&writer->assignments, text);
    buffer_add_text(&writer->assignments, "; ");
    if (context == IN_SINGLE) buffer_format(&writer->out, "'\"${tare_%d}\"'", number);
    else if (context == IN_CODE || context == IN_QUOTED_BRACES) buffer_format(&writer->out, "\"${tare_%d}\"", number);
    else buffer_format(&writer->out, "${tare_%d}", number);
}

static void add_text(Writer *writer, const char *text, Context context, char next) {
    Buffer *out = &writer->out;
    bool would_join = ends_in_variable(out) || (context == IN_CODE && (next == '<' || next == '>')); /* $A1, 2>file */
    if (!word_needs_quotes(text) && !would_join && context != IN_DOCUMENT) {
        buffer_add_text(out, text);
    } else if (writer->has_nested) {
        add_variable(writer, text, context);
    } else if (context == IN_CODE) {
        word_add_quoted(out, text);
    } else {
        if (would_join && context == IN_DOUBLE) buffer_add_text(out, "\"\"");
        for (; *text; text++) {
            if (context == IN_SINGLE && *text == '\'') buffer_add_text(out, "'\\'");
            if (context == IN_DOUBLE && strchr("$`\"\\", *text)) buffer_add_byte(out, '\\');
            buffer_add_byte(out, *text);
        }
    }
}

static void add_value(Writer *writer, const Value *value, Context context, char next) {
    Arena *arena = writer->scope->arena;
    if (value_is_scalar(value)) add_text(writer, value_to_text(arena, value), context, next);
    for (size_t i = 0; i < value_count(value); i++) {
        if (i) buffer_add_text(&writer->out, context == IN_SINGLE ? "' '" : context == IN_DOUBLE ? "\" \"" : " ");
        add_text(writer, value_to_text(arena, value_at(value, i)), context, next);
    }
}

static const char *copy(Writer *writer, const char *at, size_t length) {
    buffer_add(&writer->out, at, length);
    return at + length;
}

static const char *enter(Writer *writer, const char *at, size_t opener_length, Context context, char closer) {
    at = copy(writer, at, opener_length);
    if (writer->depth >= MAX_NESTING) return at;
    writer->depth++;
    at = render(writer, at, context, closer);
    writer->depth--;
    return *at ? copy(writer, at, 1) : at;
}

static const char *enter_quotes(Writer *writer, const char *at) {
    const char *end;
    const Value *alone = value_here(writer, at + 1, &end);
    if (value_is(alone, VALUE_LIST) && !alone->length && *end == *at) return end + 1; /* no word, not an empty one */
    return enter(writer, at, 1, *at == '"' ? IN_DOUBLE : IN_SINGLE, *at);
}

/* Reads `<<WORD`. A literal document becomes an ordinary one with its special characters escaped, so that it can
   hold variables. */
static const char *begin_document(Writer *writer, const char *at) {
    Document *document = &writer->documents[writer->document_count++];
    *document = (Document){.strips_tabs = at[2] == '-'};
    at = copy(writer, at, document->strips_tabs ? 3 : 2);
    Buffer delimiter = {0};
    char quote = '\0';
    for (at += strspn(at, " \t"); *at && (quote || !strchr(" \t\n;&|<>()", *at)); at++) {
        bool is_quoting = quote ? *at == quote : strchr("'\"\\", *at) != NULL;
        document->is_literal |= is_quoting;
        if (!is_quoting) buffer_add_byte(&delimiter, *at);
        else if (*at != '\\') quote = (char)(quote ? '\0' : *at);
    }
    document->delimiter = buffer_finish(&delimiter, writer->scope->arena);
    buffer_add_text(&writer->out, document->is_literal ? OWN_DELIMITER : document->delimiter);
    return at;
}

static const char *render_document(Writer *writer, const char *at, Document document) {
    Buffer body = {0};
    while (*at) {
        const char *line = at + (document.strips_tabs ? strspn(at, "\t") : 0), *end = strchrnul(line, '\n');
        bool is_last = strlen(document.delimiter) == (size_t)(end - line) && text_starts(line, document.delimiter);
        for (end += *end == '\n'; at < end; at++) {
            if (!is_last && document.is_literal && strchr("$`\\", *at)) buffer_add_byte(&body, '\\');
            if (!is_last) buffer_add_byte(&body, *at);
        }
        if (is_last) break;
    }
    if (body.length && body.data[body.length - 1] != '\n') buffer_add_byte(&body, '\n');
    enter(writer, buffer_finish(&body, writer->scope->arena), 0, IN_DOCUMENT, '\0');
    buffer_format(&writer->out, "%s\n", document.is_literal ? OWN_DELIMITER : document.delimiter);
    return at;
}

/* The syntax that only bare code has: comments, here-documents and groups. */
static const char *render_code(Writer *writer, const char *at) {
    const Buffer *out = &writer->out;
    if (*at == '#' && (!out->length || strchr(" \t\n;&|(", out->data[out->length - 1])))
        return copy(writer, at, strcspn(at, "\n"));
    if (text_starts(at, "<<<")) return copy(writer, at, 3);
    if (text_starts(at, "<<") && writer->document_count < MAX_DOCUMENTS) {
        writer->has_nested = true;
        return begin_document(writer, at);
    }
    if (*at == '(') return enter(writer, at, 1, IN_CODE, ')');
    if (*at != '\n') return copy(writer, at, 1);
    at = copy(writer, at, 1);
    Document begun[MAX_DOCUMENTS];
    size_t count = writer->document_count;
    memcpy(begun, writer->documents, sizeof begun);
    writer->document_count = 0;
    for (size_t i = 0; i < count; i++) at = render_document(writer, at, begun[i]);
    return at;
}

static const char *render_substitution(Writer *writer, const char *at, Context context) {
    writer->has_nested = true;
    if (*at == '`') return enter(writer, at, 1, IN_CODE, '`');
    if (at[1] == '(') return enter(writer, at, 2, at[2] == '(' ? IN_ARITHMETIC : IN_CODE, ')');
    return at[1] == '{' ? enter(writer, at, 2, context == IN_CODE ? IN_CODE : IN_QUOTED_BRACES, '}')
                        : copy(writer, at, 1);
}

/* Writes up to `closer`, and returns its place or the end of the text. */
static const char *render(Writer *writer, const char *at, Context context, char closer) {
    while (*at && *at != closer) {
        const char *end;
        const Value *value = value_here(writer, at, &end);
        size_t simple = text_starts(at, "${")
                            ? strspn(at + 2, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_#")
                            : 0;
        if (value) {
            add_value(writer, value, context, *end);
            at = end;
        } else if (context == IN_SINGLE) {
            at = copy(writer, at, 1);
        } else if ((*at == '\\' || *at == '$') && value_here(writer, at + 1, &end)) {
            buffer_format(&writer->out, "\\%c", *at++); /* or it would act on the value's first character */
        } else if ((*at == '\\' && at[1]) || text_starts(at, "$$")) {
            at = copy(writer, at, 2);
        } else if (simple && at[2 + simple] == '}') {
            at = copy(writer, at, simple + 3);
        } else if (*at == '`' || (*at == '$' && at[1] && strchr(context == IN_CODE ? "({'" : "({", at[1]))) {
            at = render_substitution(writer, at, context);
        } else if (*at == '"' ? context != IN_DOCUMENT : *at == '\'' && context == IN_CODE) {
            at = enter_quotes(writer, at);
        } else if (context == IN_CODE && closer != '}') {
            at = render_code(writer, at);
        } else {
            at = context == IN_ARITHMETIC && *at == '(' ? enter(writer, at, 1, context, ')') : copy(writer, at, 1);
        }
    }
    return at;
}

/* The script in which each value is the very text given, in one word, whatever quotes stand around it. */
static char *shell_script(const Scope *scope, const char *command) {
    if (!strstr(command, "{{")) return arena_text(scope->arena, command);
    Writer writer = {.scope = scope};
    render(&writer, command, IN_CODE, '\0');
    buffer_add(&writer.assignments, writer.out.data, writer.out.length);
    buffer_free(&writer.out);
    return buffer_finish(&writer.assignments, scope->arena);
}

Value *command_words(const Scope *scope, const Value *command) {
    if (value_is_scalar(command)) return words_split(scope->arena, shell_script(scope, command->text));
    Value *words = value_list(scope->arena);
    for (size_t i = 0; i < value_count(command); i++) expand_words(scope, value_at(command, i)->text, words);
    return words;
}

const char **command_arguments(const Scope *scope, const Value *command) {
    Value *words = command_words(scope, command);
    if (!words)
        words = value_from_words(scope->arena, (const char *[]){"sh", "-c", shell_script(scope, command->text), NULL});
    if (!words->length) value_push_text(words, ""); /* which cannot start, and says so */
    return value_to_words(scope->arena, words);
}

const char *command_text(const Scope *scope, const Value *command) {
    if (!value_is_scalar(command)) return words_join(scope->arena, command_arguments(scope, command));
    char *script = shell_script(scope, command->text);
    for (size_t length = strlen(script); length && script[length - 1] == '\n';) script[--length] = '\0';
    return script;
}
