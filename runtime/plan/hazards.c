#include "plan/hazards.h"

#include <string.h>

#include "model/status.h"
#include "plan/placeholder.h"
#include "plan/words.h"
#include "scan/regex.h"

/* The start of a program's name: of the command, or after a space, an operator, a quote or a folder. */
#define PROGRAM "(?<![^\\s;&|(`'\"/])"
#define WORD "(?:'[^']*'|\"(?:[^\"\\\\]|\\\\.)*+\"|\\\\.|\\{\\{[^}]*\\}\\}|[^\\s;&|<>()'\"\\\\])++"

/* Group 1 or 2 is text that a second shell reads. */
static const char SECOND_SHELL[] =
    PROGRAM "(?:(?:ba|da|k|mk|z)?sh(?: +-\\w*o +\\w+| +-[-\\w]+)*? +-\\w*c\\w* +(" WORD ")"
            "|(?:eval|ssh +" WORD "|adb +shell)((?: +" WORD ")+))";
/* The whole match is a program that only asks a daemon, or another machine, to do the work. */
static const char DELEGATION[] =
    PROGRAM "(?:(?:docker|docker-compose|nerdctl|kubectl)(?: +" WORD ")*? +(?:run|exec|start|up)"
            "|podman +exec|adb +shell|systemd-run(?!.* --scope)|srun|ssh)(?= )";

typedef struct {
    Arena *scratch;
    Value *warnings;
    const Regex *second_shell, *delegation;
} Inspector;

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

static void inspect_shells(const Inspector *inspector, const PlannedCase *planned, Steps steps) {
    Arena *arena = inspector->scratch;
    for (size_t i = 0; i < steps.count; i++) {
        const char *text = written_text(arena, steps.items[i].command);
        Span groups[REGEX_MAX_GROUPS];
        for (size_t offset = 0; strstr(text + offset, "{{") && search(inspector->second_shell, text, offset, groups);) {
            Span script = groups[1].start ? groups[1] : groups[2];
            Scope scope = settings_scope(arena, &planned->method->settings, planned->params, "", 1, "");
            inspect_script(inspector, &scope, arena_bytes(arena, script.start, script.length));
            offset = (size_t)(script.start - text) + script.length;
        }
    }
}

static void inspect_delegation(const Inspector *inspector, const Value *command) {
    Arena *arena = inspector->scratch;
    Span groups[REGEX_MAX_GROUPS];
    if (!command || !search(inspector->delegation, written_text(arena, command), 0, groups)) return;
    warnings_add(inspector->warnings,
                 arena_format(arena,
                              "`%.*s` has its work done outside the trial's processes, so user_time, system_time and "
                              "peak_memory are not the benchmark's, and a time-out may not end it",
                              (int)groups[0].length, groups[0].start));
}

Value *plan_hazards(Arena *arena, const Plan *plan) {
    Error unused;
    Inspector inspector = {arena_new(), value_list(arena), regex_compile(arena, SECOND_SHELL, false, &unused),
                           regex_compile(arena, DELEGATION, false, &unused)};
    for (const PlannedCase *planned = plan->cases; planned < plan->cases + plan->case_count; planned++) {
        const Settings *settings = &planned->method->settings;
        const Steps all[] = {settings->setup, settings->before, settings->run, settings->after, settings->teardown};
        for (size_t i = 0; i < COUNT_OF(all); i++) inspect_shells(&inspector, planned, all[i]);
        for (size_t i = 0; i < settings->run.count; i++) inspect_delegation(&inspector, settings->run.items[i].command);
        inspect_delegation(&inspector, settings->wrap);
        arena_reset(inspector.scratch);
    }
    arena_free(inspector.scratch);
    return inspector.warnings;
}
