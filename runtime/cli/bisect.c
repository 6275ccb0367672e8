#include "cli/cli.h"
#include "commands/planning.h"

static const Flag FLAGS[] = {
    {"good", 0, TAKES_VALUE, "REV", "a revision from before the change"},
    {"bad", 0, TAKES_VALUE, "REV", "a revision that has it (default: HEAD)"},
    {"metric", 0, TAKES_VALUE, "NAME", "follow this metric"},
    {"threshold", 0, TAKES_VALUE, "PERCENT", "the least change that matters (default: 2%)"},
    {"first-parent", 0, TAKES_NOTHING, NULL, "name a merge, and do not go into it"},
    {"hardware", 0, TAKES_VALUE, "NAME", "run on this entry of `hardware`"},
    {0},
};

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Recipe recipe;
    if (!flag_text(invocation, "good")) {
        fail_input(&invocation->error, "bisect needs --good REV, a revision from before the change");
        return invocation_fail(invocation);
    }
    if (!load_recipe(invocation, take_recipe_path(invocation), &recipe)) return invocation_fail(invocation);
    const Value *arguments[] = {value_text(arena, recipe.path), invocation->words, invocation->flags, NULL};
    const Value *exit_code = script_call(invocation_script(invocation), "tare.internal.bisect", "run", arguments, NULL,
                                         arena, &invocation->error);
    return exit_code ? (int)exit_code->number : invocation_fail(invocation);
}

const Subcommand BISECT_COMMAND = {
    .name = "bisect",
    .usage = "[RECIPE] [PATTERN...] --good REV [--bad REV]",
    .summary = "Find the commit that changed a metric",
    .details = "Each step builds a commit in the cache and runs it in pairs with the good one. A commit that fails to\n"
               "build or run is skipped. Your checkout is never touched. The last line names the commit.\n",
    .examples = "  tare bisect Gzip.compress --good v1.2\n",
    .flags = {FLAGS, SELECTION_FLAGS, SETTING_FLAGS, MEASURING_FLAGS},
    .max_words = SIZE_MAX,
    .run = run,
};
