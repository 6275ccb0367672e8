#include "cli/cli.h"

#include <string.h>

#include "base/text.h"
#include "cli/flags.h"
#include "cli/help.h"

const Subcommand *const COMMANDS[] = {
    &RUN_COMMAND,    &TIME_COMMAND,    &LIST_COMMAND,   &INIT_COMMAND,     &IMPORT_COMMAND,  &RUNS_COMMAND,
    &REPORT_COMMAND, &COMPARE_COMMAND, &LOGS_COMMAND,   &HISTORY_COMMAND,  &EDIT_COMMAND,    &RM_COMMAND,
    &EXPORT_COMMAND, &BISECT_COMMAND,  &RESEND_COMMAND, &GC_COMMAND,       &RECOVER_COMMAND, &DEVICES_COMMAND,
    &DOCTOR_COMMAND, &LUA_COMMAND,     &COMPAT_COMMAND, &DESCRIBE_COMMAND, &JOB_COMMAND,     NULL};

static const Subcommand *find_command(const char *name, Error *error) {
    Nearest nearest = {.wanted = name};
    for (const Subcommand *const *command = COMMANDS; *command; command++) {
        if (text_equal((*command)->name, name)) return *command;
        nearest_offer(&nearest, (*command)->name);
    }
    fail_input(error, "there is no command \"%s\"; `tare --help` lists them", name);
    nearest_hint(&nearest, error);
    return NULL;
}

/* --workspace may come before the command's name. */
static size_t find_name(const char *const *arguments) {
    size_t position = 0;
    while (arguments[position] && text_starts(arguments[position], "--workspace")) {
        bool has_joined_value = strchr(arguments[position], '=');
        position++;
        if (!has_joined_value && arguments[position]) position++;
    }
    return position;
}

static int print_version(Invocation *invocation) {
    Buffer version = {0};
    buffer_add_text(&version, "tare " TARE_VERSION "\n");
    return invocation_print(invocation, &version);
}

static int print_help(const char *name, Invocation *invocation) {
    if (!name) return help_print_overview(COMMANDS, invocation);
    const Subcommand *command = find_command(name, &invocation->error);
    return command ? help_print_command(command, invocation) : invocation_fail(invocation);
}

static int dispatch(const char *const *arguments, Invocation *invocation) {
    size_t name_position = find_name(arguments);
    const char *name = arguments[name_position];
    if (!name) {
        print_help(NULL, invocation);
        return EXIT_INPUT;
    }
    if (text_index(name, (const char *[]){"--version", "-V", NULL}) >= 0) return print_version(invocation);
    if (text_index(name, (const char *[]){"help", "--help", "-h", NULL}) >= 0)
        return print_help(arguments[name_position + 1], invocation);

    const Subcommand *command = find_command(name, &invocation->error);
    if (!command) return invocation_fail(invocation);
    Value *rest = value_list(invocation->arena);
    for (size_t i = 0; arguments[i]; i++)
        if (i != name_position) value_push_text(rest, arguments[i]);
    if (!flags_parse(command, value_to_words(invocation->arena, rest), invocation)) return invocation_fail(invocation);
    if (flag_is_given(invocation, "help")) return help_print_command(command, invocation);
    return script_run_command(command, invocation, cli_run);
}

int cli_run(const char *const *arguments, const Value *recipe, Arena *arena, const char **run_id) {
    Invocation invocation = invocation_new(arena);
    invocation.recipe = recipe;
    int exit_code = dispatch(arguments, &invocation);
    *run_id = invocation.result ? invocation.result->run.id : NULL;
    return exit_code;
}
