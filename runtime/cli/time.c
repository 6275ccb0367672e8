#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "commands/gate_flags.h"
#include "commands/planning.h"
#include "commands/reporting.h"
#include "commands/running.h"

/* A method is named by its command. The same command may be given twice, to see the machine's noise. */
static const Value *methods_of(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    const Value *names = flag_list(invocation, "name");
    Value *methods = value_map(arena);
    for (size_t i = 0; i < invocation->words->length; i++) {
        const char *wanted = value_at(i < names->length ? names : invocation->words, i)->text;
        if (text_starts(wanted, "x-")) wanted = arena_format(arena, "'%s'", wanted); /* a recipe ignores such keys */
        const char *name = wanted;
        for (int copy = 2; value_get(methods, name); copy++) name = arena_format(arena, "%s (%d)", wanted, copy);
        value_put(methods, name, value_at(invocation->words, i));
    }
    return methods;
}

static int run(Invocation *invocation) {
    double start = clock_seconds();
    Arena *arena = invocation->arena;
    Value *tree = value_map(arena), *classes = value_map(arena), *only = value_map(arena);
    for (const char *const *hook = (const char *const[]){"setup", "teardown", "before", "after", NULL}; *hook; hook++)
        if (flag_text(invocation, *hook)) value_put_text(only, *hook, flag_text(invocation, *hook));
    value_put(only, "methods", methods_of(invocation));
    Value *compare = value_map(arena);
    value_put_text(compare, "by", "method");
    if (invocation->words->length > 1) value_put(only, "compare", compare);
    value_put(classes, "time", only);
    value_put_text(tree, "name", "time");
    value_put(tree, "benchmarks", classes);
    invocation->recipe = tree;
    Recipe recipe;
    return load_recipe(invocation, NULL, &recipe) ? run_recipe(invocation, &recipe, NULL, start)
                                                  : invocation_fail(invocation);
}

static const Flag FLAGS[] = {
    {"name", 'n', TAKES_VALUE, "NAME", "what to call the next command; may be repeated"},
    {"set", 0, TAKES_PAIR, "VAR=VALUE", "the value of {{VAR}} in the commands"},
    {"setup", 0, TAKES_VALUE, "COMMAND", "run this once, first"},
    {"teardown", 0, TAKES_VALUE, "COMMAND", "run this once, last"},
    {"before", 0, TAKES_VALUE, "COMMAND", "run this before each trial, untimed"},
    {"after", 0, TAKES_VALUE, "COMMAND", "run this after each trial, untimed"},
    {0},
};

const Subcommand TIME_COMMAND = {
    .name = "time",
    .usage = "COMMAND...",
    .summary = "Measure commands, without a recipe",
    .details = "Each COMMAND is one argument, so quote it. It goes through a shell only if it needs one.\n"
               "Several commands run in pairs, and each is compared with the first.\n",
    .examples = "  tare time 'sleep 0.1'\n"
                "  tare time --warmup 2 --output discard 'gzip -1 -c big.log' 'zstd -c big.log'\n"
                "  tare time --before 'make clean' -n build 'make -j4'\n",
    .flags = {SETTING_FLAGS, MEASURING_FLAGS, FLAGS, RUNNING_FLAGS, COMPARISON_FLAGS, REPORTER_FLAGS},
    .min_words = 1,
    .max_words = SIZE_MAX,
    .run = run,
};
