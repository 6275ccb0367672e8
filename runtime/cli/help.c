#include "cli/help.h"

const char EXIT_CODES_HELP[] = "0 all well, 1 a trial or check failed, 2 bad usage or input,\n"
                               "3 set-up, hardware, storage or a reporter failed, 4 a comparison came out worse,\n"
                               "128 + signal interrupted.\n";

static void add_flags(Buffer *out, const Flag *flags, Arena *arena) {
    for (const Flag *flag = flags; flag && flag->name; flag++) {
        const char *letter = flag->letter ? arena_format(arena, "-%c,", flag->letter) : "";
        const char *name = arena_format(arena, "%s %s", flag->name, flag->value_name ? flag->value_name : "");
        buffer_format(out, "  %3s --%-23s %s\n", letter, name, flag->help);
    }
}

int help_print_overview(const Subcommand *const *commands, Invocation *invocation) {
    Buffer out = {0};
    buffer_add_text(&out, "tare runs benchmarks, stores their results and reports them.\n\nUsage: tare COMMAND "
                          "[ARGUMENT...]\n\nCommands:\n");
    for (const Subcommand *const *command = commands; *command; command++)
        buffer_format(&out, "  %-8s %s\n", (*command)->name, (*command)->summary);
    buffer_add_text(&out, "\nExamples:\n"
                          "  tare time 'gzip -1 -c big.log' 'zstd -c big.log'\n"
                          "  tare init && tare run\n"
                          "\n`tare COMMAND --help` tells more, and `tare --version` gives the version.\n");
    buffer_format(&out, "\nExit codes: %s", EXIT_CODES_HELP);
    return invocation_print(invocation, &out);
}

int help_print_command(const Subcommand *command, Invocation *invocation) {
    Buffer out = {0};
    buffer_format(&out, "%s.\n\nUsage: tare %s %s\n\n%s\nFlags:\n", command->summary, command->name, command->usage,
                  command->details);
    for (size_t i = 0; i < COUNT_OF(command->flags); i++) add_flags(&out, command->flags[i], invocation->arena);
    add_flags(&out, COMMON_FLAGS, invocation->arena);
    buffer_format(&out, "\nExamples:\n%s", command->examples);
    return invocation_print(invocation, &out);
}
