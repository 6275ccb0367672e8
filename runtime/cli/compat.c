#include "cli/cli.h"

static int run(Invocation *invocation) {
    const Value *exit_code =
        script_call(invocation_script(invocation), "tare.internal.suites", "command",
                    (const Value *[]){invocation->words, NULL}, NULL, invocation->arena, &invocation->error);
    return exit_code ? (int)exit_code->number : invocation_fail(invocation);
}

const Subcommand COMPAT_COMMAND = {
    .name = "compat",
    .usage = "NAME [FLAG...]",
    .summary = "Stand in for another tool, with its flags and its files",
    .details = "NAME is dynamo, perfzero, pep, megatron or devicefarm. `tare compat NAME --help` lists its flags.\n",
    .examples = "  tare compat megatron --log-dir ci_logs --history-dir history\n",
    .min_words = 1,
    .max_words = SIZE_MAX,
    .passes_rest = true,
    .run = run,
};
