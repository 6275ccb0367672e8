#include "cli/cli.h"
#include "commands/reporting.h"

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Value *request = value_map(arena), *changes = value_map(arena);
    const Value *options = flag_pairs(invocation, "option");
    for (size_t i = 0; i < options->length; i++) {
        ReporterOption option;
        if (!read_reporter_option(invocation, value_key_at(options, i)->text, value_at(options, i), &option))
            return invocation_fail(invocation);
        if (!value_get(changes, option.reporter)) value_put(changes, option.reporter, value_map(arena));
        value_put((Value *)value_get(changes, option.reporter), option.key, option.value);
    }
    value_put(request, "changes", changes);
    value_put(request, "chosen", invocation->words);
    value_put(request, "lists", value_flag(arena, flag_text(invocation, "list")));
    value_put(request, "drops", value_flag(arena, flag_text(invocation, "drop")));
    const Value *exit_code = script_call(invocation_script(invocation), "tare.internal.resend", "command",
                                         (const Value *[]){request, NULL}, NULL, arena, &invocation->error);
    return exit_code ? (int)exit_code->number : invocation_fail(invocation);
}

static const Flag FLAGS[] = {
    {"option", 'O', TAKES_PAIR, "NAME.KEY=VALUE", "send with another value of a reporter's option"},
    {"list", 0, TAKES_NOTHING, NULL, "only show what is waiting"},
    {"drop", 0, TAKES_NOTHING, NULL, "give up on what the arguments name; the runs stay stored"},
    {0},
};

const Subcommand RESEND_COMMAND = {
    .name = "resend",
    .usage = "[REPORTER|RUN...]",
    .summary = "Send again what the upload reporters could not deliver",
    .details = "Reporters' names and starts of runs' ids narrow it. The exit code is 3 if anything is left waiting.\n",
    .examples = "  tare resend\n"
                "  tare resend -O clickhouse.url=https://new.example.org:8443\n"
                "  tare resend --drop http\n",
    .flags = {FLAGS},
    .max_words = SIZE_MAX,
    .run = run,
};
