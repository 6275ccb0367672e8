#include "scan/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "scan/sweep.h"

enum { JIT_STACK_BYTES = 8 << 20 };

struct Regex {
    const char *pattern;
    pcre2_code *code;
    pcre2_code *for_ascii; /* the same without Unicode, which is faster; NULL if the pattern needs it */
    Span literal;          /* text that every match holds; may be empty */
    uint32_t group_count;
    bool skips_blindly;
};

typedef struct {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
} Workspace;

static pthread_key_t workspace_key;
static _Thread_local Workspace thread_workspace;

static void workspace_free(void *thing) {
    Workspace *own = thing;
    pcre2_match_data_free(own->data);
    pcre2_match_context_free(own->context);
    pcre2_jit_stack_free(own->stack);
}

static void make_key(void) { pthread_key_create(&workspace_key, workspace_free); }

static Workspace *workspace(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    Workspace *own = &thread_workspace;
    if (!own->data) {
        own->data = pcre2_match_data_create(REGEX_MAX_GROUPS, NULL);
        own->context = pcre2_match_context_create(NULL);
        pthread_once(&once, make_key);
        pthread_setspecific(workspace_key, own);
    }
    return own;
}

static const char *class_end(const char *at) { /* from `[` to its `]`, in a pattern that has compiled */
    at += at[1] == '^' ? 2 : 1;
    for (at += *at == ']'; *at && *at != ']'; at++) {
        size_t name = at[0] == '[' && at[1] == ':' ? strspn(at + 2, "^abcdefghijklmnopqrstuvwxyz") : 0;
        if (name && text_starts(at + 2 + name, ":]")) at += name + 3;
        else if (*at == '\\' && at[1]) at++;
    }
    return *at ? at : at - 1;
}

/* Options, verbs, comments and escapes of several characters could change what the rest of a pattern means. */
static bool is_plain_syntax(const char *at) {
    if (at[0] == '\\') return !isalnum((unsigned char)at[1]) || strchr("dDsSwWbBhHtAzZK", at[1]);
    return at[0] != '(' || (at[1] != '*' && (at[1] != '?' || strchr(":=!<>P", at[2])));
}

/* The longest run of ASCII that stands outside all groups and repeats. Empty where there is none, or any doubt. */
static void find_literal(const char *pattern, Buffer *best) {
    Buffer run = {0};
    int depth = 0;
    bool is_sure = !strstr(pattern, "\\Q") && !strstr(pattern, "\\E") && !strstr(pattern, "\\c");
    for (const char *at = pattern; is_sure; at++) {
        is_sure = is_plain_syntax(at) && (*at != '|' || depth);
        bool is_escape = *at == '\\';
        char byte = is_escape ? *++at : *at;
        bool is_literal =
            byte >= ' ' && byte <= '~' && (is_escape ? !isalnum((unsigned char)byte) : !strchr("^$.[]|()?*+{}", byte));
        if (is_literal && !depth) {
            buffer_add_byte(&run, byte);
            continue;
        }
        if (!is_escape && byte && strchr("?*{", byte) && run.length) run.length--;
        if (run.length > best->length) {
            best->length = 0;
            buffer_add(best, run.data, run.length);
        }
        run.length = 0;
        if (!byte) break;
        if (is_escape) continue;
        depth += (byte == '(') - (byte == ')');
        if (byte == '[') at = class_end(at);
        if (byte == '{') at += strspn(at + 1, "0123456789, ");
    }
    if (!is_sure) best->length = 0;
    buffer_free(&run);
}

static void code_free(void *code) { pcre2_code_free(code); }

static pcre2_code *compile(Arena *arena, const char *pattern, uint32_t options, Error *error) {
    int problem;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &problem, &offset, NULL);
    if (code) {
        arena_defer(arena, code_free, code);
        pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* without the JIT it is only slower */
    } else {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(problem, cause, sizeof cause);
        fail_input(error, "bad regex \"%s\": %s at offset %zu", pattern, cause, offset);
    }
    return code;
}

Regex *regex_compile(Arena *arena, const char *pattern, bool anchored, Error *error) {
    Regex *regex = arena_allocate(arena, sizeof *regex);
    regex->pattern = arena_text(arena, pattern);
    regex->code = compile(arena, pattern,
                          PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | (anchored ? PCRE2_ANCHORED : 0), error);
    if (!regex->code) return NULL;
    if (!anchored && text_is_ascii(pattern, strlen(pattern)))
        regex->for_ascii = compile(arena, pattern, PCRE2_NEVER_UTF, &(Error){0});
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    if (regex->group_count >= REGEX_MAX_GROUPS) {
        fail_input(error, "the regex \"%s\" is past the limit of %d groups", pattern, REGEX_MAX_GROUPS - 1);
        return NULL;
    }
    for (const char *const *blind = (const char *const[]){".*(", ".*?(", ".+(", ".+?(", ").*", ")\\S*", NULL}; *blind;
         blind++)
        regex->skips_blindly |= strstr(pattern, *blind) != NULL;
    Buffer literal = {0};
    if (!anchored) find_literal(pattern, &literal);
    regex->literal.length = literal.length;
    regex->literal.start = buffer_finish(&literal, arena);
    return regex;
}

size_t regex_group_count(const Regex *regex) { return regex->group_count; }

bool regex_skips_blindly(const Regex *regex) { return regex->skips_blindly; }

int regex_group(const Regex *regex, const char *name) {
    int number = pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name);
    return number < 0 ? 0 : number;
}

static int search(const pcre2_code *code, Span subject, size_t offset, uint32_t options) {
    Workspace *own = workspace();
    /* The JIT's own entry skips some checks, which count on a short line; it refuses a pattern that it could not
     * compile. */
    int found =
        options ? PCRE2_ERROR_JIT_BADOPTION
                : pcre2_jit_match(code, (PCRE2_SPTR)subject.start, subject.length, offset, 0, own->data, own->context);
    return found != PCRE2_ERROR_JIT_BADOPTION ? found
                                              : pcre2_match(code, (PCRE2_SPTR)subject.start, subject.length, offset,
                                                            options | PCRE2_NO_UTF_CHECK, own->data, own->context);
}

static MatchResult match(const Regex *regex, const pcre2_code *code, Span subject, size_t offset, Span *groups,
                         Error *error) {
    Workspace *own = workspace();
    int found = search(code, subject, offset, 0);
    if (found == PCRE2_ERROR_JIT_STACKLIMIT && !own->stack) {
        own->stack = pcre2_jit_stack_create(JIT_STACK_BYTES / 64, JIT_STACK_BYTES, NULL);
        pcre2_jit_stack_assign(own->context, NULL, own->stack);
        pcre2_set_heap_limit(own->context, 64 * 1024); /* KiB, for the try after this one */
        found = search(code, subject, offset, 0);
    }
    if (found == PCRE2_ERROR_JIT_STACKLIMIT) found = search(code, subject, offset, PCRE2_NO_JIT);
    if (found == PCRE2_ERROR_NOMATCH) return MATCH_NONE;
    if (found < 0) {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(found, cause, sizeof cause);
        fail_input(error, "the regex \"%s\" gave up: %s", regex->pattern, cause);
        return MATCH_FAILED;
    }
    const size_t *bounds = pcre2_get_ovector_pointer(own->data);
    for (size_t i = 0; i <= regex->group_count; i++) {
        bool is_set = i < (size_t)found && bounds[2 * i] != PCRE2_UNSET;
        groups[i] = is_set ? (Span){subject.start + bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]} : (Span){0};
    }
    return MATCH_FOUND;
}

MatchResult regex_match(const Regex *regex, Span subject, size_t offset, Span *groups, Error *error) {
    return match(regex, regex->code, subject, offset, groups, error);
}

MatchResult regex_match_ascii(const Regex *regex, Span subject, Span *groups, Error *error) {
    return match(regex, regex->for_ascii ? regex->for_ascii : regex->code, subject, 0, groups, error);
}

MatchResult regex_test(const Regex *regex, const char *text, Error *error) {
    Buffer valid = {0};
    buffer_add_text(&valid, "");
    utf8_add_repaired(&valid, text, strlen(text));
    Span groups[REGEX_MAX_GROUPS];
    MatchResult result = regex_match(regex, (Span){valid.data, valid.length}, 0, groups, error);
    buffer_free(&valid);
    return result;
}

/* A whole pattern could match across lines, or take quadratic time trying; its literal can do neither. */
const char *regex_locate(const Regex *regex, const char *start, const char *end) {
    return regex->literal.length ? sweep_find(start, end, regex->literal.start, regex->literal.length) : start;
}
