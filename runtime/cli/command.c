#include "cli/command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "store/pending.h"

const CommandLine *const COMMANDS[] = {&RUN_COMMAND,    &TIME_COMMAND,     &LIST_COMMAND,   &INIT_COMMAND,
                                       &IMPORT_COMMAND, &RUNS_COMMAND,     &REPORT_COMMAND, &COMPARE_COMMAND,
                                       &LOGS_COMMAND,   &HISTORY_COMMAND,  &BISECT_COMMAND, &RESEND_COMMAND,
                                       &GC_COMMAND,     &DEVICES_COMMAND,  &DOCTOR_COMMAND, &LUA_COMMAND,
                                       &COMPAT_COMMAND, &DESCRIBE_COMMAND, &JOB_COMMAND,    NULL};

Script *invocation_script(Invocation *invocation) {
    if (!invocation->script) invocation->script = script_open(invocation->workspace, command_run);
    return invocation->script;
}

int invocation_fail(const Invocation *invocation) { return error_print(&invocation->error); }

int invocation_print(Invocation *invocation, Buffer *text) {
    bool ok = write_stream(STDOUT_FILENO, text->data, text->length, &invocation->error);
    buffer_free(text);
    return ok ? 0 : invocation_fail(invocation);
}

void warn_of_pending(Store *store, Arena *arena) {
    Value *entries = value_list(arena);
    size_t uploads = 0;
    store_list_pending(store, entries, &(Error){0});
    for (size_t i = 0; i < entries->length; i++) {
        const Value *entry = value_at(entries, i);
        if (value_get_flag(entry, "is_claimed", false)) continue;
        if (text_equal(value_get_text(entry, "kind"), "upload")) uploads++;
        else
            message("tare: warning: run %.8s left %s behind; `tare gc` cleans it up", value_get_text(entry, "run"),
                    value_get_text(value_get(entry, "about"), "what"));
    }
    if (uploads) message("tare: warning: the outbox has %zu batch(es) for `tare resend`", uploads);
}

static const CommandLine *find_command(const char *name, Error *error) {
    Nearest nearest = {.wanted = name};
    for (const CommandLine *const *command = COMMANDS; *command; command++) {
        if (!strcmp((*command)->name, name)) return *command;
        nearest_offer(&nearest, (*command)->name);
    }
    fail_input(error, "there is no command \"%s\"; `tare --help` lists them", name);
    nearest_hint(&nearest, error);
    return NULL;
}

static int dispatch(const char *const *arguments, Invocation *invocation) {
    size_t name_at = 0; /* --workspace may come before the command */
    while (arguments[name_at] && text_starts(arguments[name_at], "--workspace"))
        name_at += !strchr(arguments[name_at], '=') && arguments[name_at + 1] ? 2 : 1;
    const char *name = arguments[name_at];
    if (!name) {
        help_print(NULL, invocation);
        return EXIT_INPUT;
    }
    if (!strcmp(name, "--version") || !strcmp(name, "-V")) {
        Buffer version = {0};
        buffer_add_text(&version, "tare " TARE_VERSION "\n");
        return invocation_print(invocation, &version);
    }
    bool wants_help = text_index(name, (const char *[]){"help", "--help", "-h", NULL}) >= 0;
    if (wants_help && !(name = arguments[name_at + 1])) return help_print(NULL, invocation);
    const CommandLine *command = find_command(name, &invocation->error);
    Value *rest = value_list(invocation->arena);
    for (size_t i = 0; arguments[i]; i++)
        if (i != name_at) value_push_text(rest, arguments[i]);
    if (!command || (!wants_help && !flags_parse(command, value_to_words(invocation->arena, rest), invocation)))
        return invocation_fail(invocation);
    if (wants_help || flag_text(invocation, "help")) return help_print(command, invocation);

    const char *workspace = flag_text(invocation, "workspace");
    if (!workspace) workspace = getenv("TARE_WORKSPACE");
    invocation->workspace = workspace && *workspace ? workspace : ".tare";
    return command->run(invocation);
}

int command_run(const char *const *arguments, const Value *recipe, Arena *arena, const char **run_id) {
    Invocation invocation = {.arena = arena, .flags = value_map(arena), .words = value_list(arena), .recipe = recipe};
    int exit_code = dispatch(arguments, &invocation);
    script_close(invocation.script);
    *run_id = invocation.run_id;
    return exit_code;
}
