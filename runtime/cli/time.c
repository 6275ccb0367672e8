#include "base/clock.h"
#include "cli/cli.h"
#include "commands/gate_flags.h"
#include "commands/planning.h"
#include "commands/reporting.h"
#include "commands/running.h"

/* Lua makes the recipe, and turns hyperfine's flags into tare's own. */
static int run(Invocation *invocation) {
    double start = clock_seconds();
    const Value *arguments[] = {invocation->words, invocation->flags, NULL};
    const Value *made = script_call(invocation_script(invocation), "tare.internal.timing", "prepare", arguments, NULL,
                                    invocation->arena, &invocation->error);
    if (!made) return invocation_fail(invocation);
    invocation->recipe = value_get(made, "recipe");
    invocation->flags = value_overlay(invocation->arena, value_get(made, "flags"), NULL);
    Recipe recipe;
    if (!load_recipe(invocation, NULL, &recipe)) return invocation_fail(invocation);
    return run_recipe(invocation, &recipe, NULL, start);
}

static const Flag FLAGS[] = {
    {"name", 'n', TAKES_VALUE, "NAME", "what to call the next command; may be repeated"},
    {"set", 0, TAKES_PAIR, "VAR=VALUE", "the value of {{VAR}} in the commands"},
    {"setup", 's', TAKES_VALUE, "COMMAND", "run this once, first"},
    {"teardown", 0, TAKES_VALUE, "COMMAND", "run this once, last"},
    {"before", 0, TAKES_VALUE, "COMMAND", "run this before each trial, untimed; give one, or one for each command"},
    {"after", 0, TAKES_VALUE, "COMMAND", "the same after each trial"},
    {"input", 0, TAKES_VALUE, "FILE", "the commands' standard input"},
    {"ignore-failure", 'i', TAKES_NOTHING, NULL, "time a command whatever its exit code"},
    {"parameter-list", 'L', TAKES_TWO, "VAR A,B", "time the commands with each of these for {VAR}; may be repeated"},
    {"parameter-scan", 'P', TAKES_THREE, "VAR MIN MAX", "the same with the numbers from MIN to MAX"},
    {"parameter-step-size", 'D', TAKES_VALUE, "STEP", "between those numbers (default: 1)"},
    {"shell", 'S', TAKES_VALUE, "SHELL", "run every command through this shell, or through none"},
    {"no-shell", 'N', TAKES_NOTHING, NULL, "the same as --shell none"},
    {0},
};

static const Flag HYPERFINE_FLAGS[] = {
    {"runs", 0, TAKES_VALUE, "N", "as --trials; so is -r with a number"},
    {"min-runs", 'm', TAKES_VALUE, "N", "at least so many trials (default: 10)"},
    {"max-runs", 'M', TAKES_VALUE, "N", "at most so many"},
    {"prepare", 'p', TAKES_VALUE, "COMMAND", "as --before"},
    {"conclude", 'C', TAKES_VALUE, "COMMAND", "as --after"},
    {"cleanup", 'c', TAKES_VALUE, "COMMAND", "as --teardown"},
    {"command-name", 0, TAKES_VALUE, "NAME", "as --name"},
    {"reference", 0, TAKES_VALUE, "COMMAND", "a further command, which comes first and so is the control"},
    {"export-json", 0, TAKES_VALUE, "FILE", "write hyperfine's JSON, beside the table"},
    {"export-csv", 0, TAKES_VALUE, "FILE", "write its CSV"},
    {"export-markdown", 0, TAKES_VALUE, "FILE", "write its Markdown"},
    {"time-unit", 'u', TAKES_VALUE, "UNIT", "of that Markdown: microsecond, millisecond or second"},
    {0},
};

#define OTHER_EXPORTS "there are --export-markdown, --export-csv and --export-json, and `-r html=FILE`"

static const char *const FOREIGN_FLAGS[] = {
    "--show-output",
    "what a command prints goes to a log, which `tare logs` shows",
    "--style",
    "progress is a bar only on a terminal, and NO_COLOR=1 turns colour off",
    "--sort",
    "the commands stand in the order given, and `-r html=FILE` has tables that can be sorted",
    "--reference-name",
    "give the reference as the first command, with -n NAME",
    "--export-asciidoc",
    OTHER_EXPORTS,
    "--export-orgmode",
    OTHER_EXPORTS,
    NULL,
};

const Subcommand TIME_COMMAND = {
    .name = "time",
    .usage = "COMMAND...",
    .summary = "Measure commands, without a recipe",
    .details = "Each COMMAND is one argument, so quote it. It goes through a shell only if it needs one.\n"
               "Several commands run in pairs, and each is compared with the first. hyperfine's flags work too.\n",
    .examples = "  tare time 'sleep 0.1'\n"
                "  tare time --warmup 2 --output discard 'gzip -1 -c big.log' 'zstd -c big.log'\n"
                "  tare time --before 'make clean' -n build 'make -j4'\n",
    .flags = {SETTING_FLAGS, MEASURING_FLAGS, FLAGS, HYPERFINE_FLAGS, RUNNING_FLAGS, COMPARISON_FLAGS, REPORTER_FLAGS},
    .min_words = 1,
    .max_words = SIZE_MAX,
    .foreign_flags = FOREIGN_FLAGS,
    .run = run,
};
