#include "plan/hazards.h"

#include <string.h>

#include "model/status.h"
#include "plan/placeholder.h"
#include "plan/words.h"
#include "scan/regex.h"

/* The start of a program's name: of the command, or after a space, an operator, a quote or a folder. */
#define PROGRAM "(?<![^\\s;&|(`'\"/])"
/* The same for a name such as `eval` or `ssh`, which is also a common argument. It must begin a command, or follow
   only variables, keywords, and programs that run another with their flags and numbers. */
#define FIRST_PROGRAM "(?:^|[;&|({`'\"\\n])" FIRST_WORDS "\\K"
#define FIRST_WORDS "\\s*(?:" LEADING_WORD BLANK ")*?(?:[\\w./]*/)?"
#define LEADING_WORD \
    "(?:\\w+=\\S*|-[-\\w]+|\\d[\\w.,-]*|if|then|else|do|while|until|exec|time|env|sudo|nice|timeout|taskset" \
    "|sshpass(?: -[fp] \\S+)?|gcloud(?: [-\\w]+)*?)"
#define BLANK "(?:[ \\t]|\\\\\\n)++"
#define WORD "(?:'[^']*'|\"(?:[^\"\\\\]|\\\\[\\s\\S])*+\"|\\\\.|\\{\\{[^}]*\\}\\}|[^\\s;&|<>()'\"\\\\])++"
#define SHELL_FLAGS "(?:" BLANK "[-+]\\w*[oO]" BLANK "\\w+|" BLANK "[-+][-\\w]+)*"
#define SHELL "(?:(?:ba|da|k|mk|z)?sh|\\$SHELL\"?)"
/* A shell that is given neither a file nor -c reads its script from its standard input. */
#define SHELL_OF_INPUT SHELL "(?:" BLANK "[-+]\\w*[oO]" BLANK "\\w+|" BLANK "[-+](?!\\w*c)[-\\w]+)*[ \\t]*"
/* A here-document. Group 1 runs from its delimiter, which is group 2, to the line that repeats that. */
#define DOCUMENT "<<-?[ \\t]*['\"\\\\]?((\\w++).*\\n[\\s\\S]*?)(?<=\\n)\\t*\\2(?![^\\n])"

/* In each, group 1 is text that a second shell reads. */
static const char *const SECOND_SHELLS[] = {
    PROGRAM SHELL SHELL_FLAGS "?" BLANK "-\\w*c\\w*" SHELL_FLAGS BLANK "(" WORD ")",
    FIRST_PROGRAM "(?:su|runuser|flock)(?:" BLANK WORD ")*?" BLANK "-c" BLANK "(" WORD ")",
    FIRST_PROGRAM "(?:eval|ssh" BLANK WORD "|adb" BLANK "shell)((?:" BLANK WORD ")+)",
    FIRST_PROGRAM "(?:echo|printf)((?:" BLANK WORD ")+)\\s*\\|" FIRST_WORDS SHELL_OF_INPUT "(?=$|[;&|)>\\n]|\\d>)",
    FIRST_PROGRAM "(?:" SHELL_OF_INPUT "|ssh(?:" BLANK WORD ")+[ \\t]*)" DOCUMENT,
};
/* In each, the whole match is a program that only asks a daemon, or another machine, to do the work. */
static const char *const DELEGATIONS[] = {
    PROGRAM "(?:(?:docker|docker-compose|nerdctl|kubectl)(?:" BLANK WORD ")*?" BLANK "(?:run|exec|start|up)"
            "|podman +exec|adb +shell|systemd-run(?!.* --scope)|srun)(?= )",
    FIRST_PROGRAM "ssh(?= )",
};

typedef struct {
    Arena *scratch;
    Value *warnings;
    const Regex **second_shells; /* NULL at each position until that pattern is needed */
    const Regex *delegations[COUNT_OF(DELEGATIONS)];
} Inspector;

/* These are slow to compile, and a recipe without placeholders needs none of them. */
static const Regex *second_shell(const Inspector *inspector, size_t position) {
    const Regex **regex = &inspector->second_shells[position];
    if (!*regex) *regex = regex_compile(inspector->warnings->arena, SECOND_SHELLS[position], false, &(Error){0});
    return *regex;
}

/* The command as the recipe has it, with its placeholders. A list reads as a shell would be given it. */
static const char *written_text(Arena *arena, const Value *command) {
    if (value_is_scalar(command)) return command->text;
    return words_join(arena, value_to_words(arena, command));
}

static bool search(const Regex *regex, const char *text, size_t offset, Span *groups) {
    Error unused;
    return regex_match(regex, (Span){text, strlen(text)}, offset, groups, &unused) == MATCH_FOUND;
}

static bool has_shell_syntax(Arena *arena, const Value *value) {
    if (value_is_scalar(value)) return strpbrk(value_to_text(arena, value), "$`;&|<>()'\"\\*?# \t\n") != NULL;
    for (size_t i = 0; i < value_count(value); i++)
        if (has_shell_syntax(arena, value_at(value, i))) return true;
    return false;
}

static void inspect_script(const Inspector *inspector, const Scope *scope, const char *script) {
    const char *padding = " '\"";
    for (const char *at = script, *end; (at = strstr(at, "{{")); at++) {
        const char *name = placeholder_at(scope->arena, at, &end);
        if (!name) continue;
        /* A placeholder that is the whole script is meant as code. */
        if (at == script + strspn(script, padding) && !end[strspn(end, padding)]) return;
        if (!has_shell_syntax(scope->arena, scope_find(scope, name))) continue;
        warnings_add(
            inspector->warnings,
            arena_format(scope->arena,
                         "{{%s}} stands in the script of a second shell, which reads its value as code; to keep "
                         "it text, pass it as an argument: sh -c 'echo \"$1\"' sh {{%s}}",
                         name, name));
    }
}

static void inspect_command(const Inspector *inspector, const PlannedCase *planned, const Value *command) {
    Arena *arena = inspector->scratch;
    if (!command) return;
    const char *text = written_text(arena, command);
    if (!strstr(text, "{{")) return;
    for (size_t i = 0; i < COUNT_OF(SECOND_SHELLS); i++) {
        const Regex *regex = second_shell(inspector, i);
        Span groups[REGEX_MAX_GROUPS];
        for (size_t offset = 0; strstr(text + offset, "{{") && search(regex, text, offset, groups);) {
            Span script = groups[1];
            Scope scope = settings_scope(arena, &planned->method->settings, planned->params, "", 1, "");
            inspect_script(inspector, &scope, arena_bytes(arena, script.start, script.length));
            offset = (size_t)(script.start - text) + script.length;
        }
    }
}

static void inspect_shells(const Inspector *inspector, const PlannedCase *planned) {
    const Settings *settings = &planned->method->settings;
    const Steps all[] = {settings->variant->settings.build,
                         settings->setup,
                         settings->before,
                         settings->run,
                         settings->after,
                         settings->teardown};
    for (const Steps *steps = all; steps < all + COUNT_OF(all); steps++)
        for (size_t i = 0; i < steps->count; i++) inspect_command(inspector, planned, steps->items[i].command);
    inspect_command(inspector, planned, settings->wrap);
    inspect_command(inspector, planned, value_get(settings->service, "run"));
    inspect_command(inspector, planned, value_get(settings->service, "ready"));
}

static void inspect_delegation(const Inspector *inspector, const Value *command) {
    Arena *arena = inspector->scratch;
    if (!command) return;
    const char *text = written_text(arena, command);
    for (size_t i = 0; i < COUNT_OF(DELEGATIONS); i++) {
        Span groups[REGEX_MAX_GROUPS];
        if (!search(inspector->delegations[i], text, 0, groups)) continue;
        warnings_add(
            inspector->warnings,
            arena_format(arena,
                         "`%.*s` has its work done outside the trial's processes, so user_time, system_time and "
                         "peak_memory are not the benchmark's, and a time-out may not end it",
                         (int)groups[0].length, groups[0].start));
        return;
    }
}

static void inspect_delegations(const Inspector *inspector, const Settings *settings) {
    for (size_t i = 0; i < settings->run.count; i++) inspect_delegation(inspector, settings->run.items[i].command);
    inspect_delegation(inspector, settings->wrap);
}

Value *plan_hazards(Arena *arena, const Plan *plan) {
    Error unused;
    const Regex *second_shells[COUNT_OF(SECOND_SHELLS)] = {0};
    Inspector inspector = {.scratch = arena_new(), .warnings = value_list(arena), .second_shells = second_shells};
    for (size_t i = 0; i < COUNT_OF(DELEGATIONS); i++)
        inspector.delegations[i] = regex_compile(arena, DELEGATIONS[i], false, &unused);
    for (const PlannedCase *planned = plan->cases; planned < plan->cases + plan->case_count; planned++) {
        const Settings *settings = &planned->method->settings;
        inspect_shells(&inspector, planned);
        /* This does not depend on a case's parameters. */
        if (planned == plan->cases || planned->method != planned[-1].method) inspect_delegations(&inspector, settings);
        arena_reset(inspector.scratch);
    }
    arena_free(inspector.scratch);
    return inspector.warnings;
}
