#include "base/file.h"
#include "cli/cli.h"
#include "commands/planning.h"

static int run(Invocation *invocation) {
    Recipe recipe = {0};
    const char *path = take_recipe_path(invocation);
    if (invocation->words->length) path = value_at(invocation->words, 0)->text;
    if ((path || default_recipe()) && !load_recipe(invocation, path, &recipe)) return invocation_fail(invocation);
    const Value *entries = value_overlay(invocation->arena, value_get(recipe.tree, "hardware"), NULL);
    const Value *arguments[] = {entries, value_flag(invocation->arena, flag_text(invocation, "json")), NULL};
    return script_call(invocation_script(invocation), "tare.internal.survey", "command", arguments, NULL,
                       invocation->arena, &invocation->error)
               ? 0
               : invocation_fail(invocation);
}

static const Flag FLAGS[] = {{"json", 0, TAKES_NOTHING, NULL, "print JSON"}, {0}};

const Subcommand DEVICES_COMMAND = {
    .name = "devices",
    .usage = "[RECIPE]",
    .summary = "List the hardware that can be reached",
    .details = "This machine, its GPUs and its phones, and the entries of the recipe's `hardware`.\n"
               "It creates and changes nothing.\n",
    .examples = "  tare devices\n"
                "  tare devices nightly.yaml --json\n",
    .flags = {FLAGS},
    .max_words = 1,
    .run = run,
};
