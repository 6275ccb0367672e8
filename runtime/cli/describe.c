#include "base/json.h"
#include "cli/cli.h"
#include "cli/help.h"
#include "recipe/json_schema.h"
#include "recipe/schema.h"

static void add_flags(Value *list, const Flag *flags, Arena *arena) {
    for (const Flag *flag = flags; flag && flag->name; flag++) {
        Value *entry = value_map(arena);
        value_put_text(entry, "name", flag->name);
        if (flag->letter) value_put(entry, "letter", value_bytes(arena, &flag->letter, 1));
        if (flag->value_name) value_put_text(entry, "value", flag->value_name);
        value_put_text(entry, "help", flag->help);
        value_push(list, entry);
    }
}

static const Value *describe_program(Arena *arena) {
    Value *program = value_map(arena), *commands = value_list(arena), *schema = value_map(arena);
    for (const Subcommand *const *command = COMMANDS; *command; command++) {
        Value *entry = value_map(arena), *flags = value_list(arena);
        for (size_t i = 0; i < COUNT_OF((*command)->flags); i++) add_flags(flags, (*command)->flags[i], arena);
        add_flags(flags, COMMON_FLAGS, arena);
        value_put_text(entry, "name", (*command)->name);
        value_put_text(entry, "usage", (*command)->usage);
        value_put_text(entry, "summary", (*command)->summary);
        value_put_text(entry, "details", (*command)->details);
        value_put_text(entry, "examples", (*command)->examples);
        value_put(entry, "flags", flags);
        value_push(commands, entry);
    }
    value_put_text(schema, "$schema", "http://json-schema.org/draft-07/schema#");
    value_put_text(schema, "title", "A tare recipe");
    value_put_text(program, "version", TARE_VERSION);
    value_put_text(program, "exit_codes", EXIT_CODES_HELP);
    value_put(program, "commands", commands);
    value_put_text(program, "schema",
                   json_text(arena, value_overlay(arena, schema, json_schema_of(arena, &RECIPE_SHAPE))));
    return program;
}

static int run(Invocation *invocation) {
    const Value *arguments[] = {value_at(invocation->words, 0), describe_program(invocation->arena), NULL};
    const Value *text = script_call(invocation_script(invocation), "tare.internal.describe", "text", arguments, NULL,
                                    invocation->arena, &invocation->error);
    if (!text) return invocation_fail(invocation);
    Buffer out = {0};
    buffer_add_text(&out, text->text);
    return invocation_print(invocation, &out);
}

const Subcommand DESCRIBE_COMMAND = {
    .name = "describe",
    .usage = "bash|zsh|fish|man|schema|python|commands",
    .summary =
        "Print a shell's completion, the manual page, the JSON Schema of recipes, or the module for Python classes",
    .details = "An install puts each of them in its place. `commands` prints the commands and their flags as JSON.\n",
    .examples = "  tare describe schema > tare.schema.json\n"
                "  tare describe python > typings/tare_benchmark.py\n"
                "  source <(tare describe bash)\n",
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
