#include "base/text.h"
#include "cli/cli.h"
#include "commands/planning.h"
#include "commands/reporting.h"

static int run(Invocation *invocation) {
    Recipe recipe;
    Plan plan;
    if (!load_recipe(invocation, take_recipe_path(invocation), &recipe) ||
        !build_plan(invocation, &recipe, invocation->words, &plan) || !load_reporters(invocation, &recipe, NULL) ||
        !provide_for_discovery(invocation, &plan))
        return invocation_fail(invocation);
    Buffer ids = {0};
    for (size_t i = 0; i < plan.case_count; i++)
        if (!i || !text_equal(plan.cases[i].id, plan.cases[i - 1].id)) buffer_format(&ids, "%s\n", plan.cases[i].id);
    return invocation_print(invocation, &ids);
}

static const Flag FLAGS[] = {{"offline", 0, TAKES_NOTHING, NULL, "take what discovery needs only from the cache"}, {0}};

const Subcommand LIST_COMMAND = {
    .name = "list",
    .usage = "[RECIPE] [PATTERN...]",
    .summary = "Check a recipe and list the cases that would run",
    .details = "The ids come one a line, in the order of the run. `tare run --help` describes the patterns.\n",
    .examples = "  tare list\n"
                "  tare list compression.yaml 'filter:.*compress' --exclude Xz\n",
    .flags = {SELECTION_FLAGS, FLAGS},
    .max_words = SIZE_MAX,
    .run = run,
};
