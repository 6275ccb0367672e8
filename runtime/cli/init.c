#include "base/file.h"
#include "base/message.h"
#include "cli/cli.h"

static int run(Invocation *invocation) {
    const char *path = invocation->words->length ? value_at(invocation->words, 0)->text : "tare.yaml";
    Arena *arena = invocation->arena;
    if (file_size(path) >= 0) {
        fail_input(&invocation->error, "%s exists already, and is left as it is", path);
        return invocation_fail(invocation);
    }
    const Value *arguments[] = {value_text(arena, path_directory(arena, path)), NULL};
    const Value *starter = script_call(invocation_script(invocation), "tare.internal.starter", "recipe", arguments,
                                       NULL, arena, &invocation->error);
    const Value *text = value_get(starter, "text"), *suites = value_get(starter, "suites");
    if (!text || !file_write(path, text->text, text->length, &invocation->error)) return invocation_fail(invocation);
    if (value_count(suites)) message("Found benchmarks for: %s.", value_to_text(arena, suites));
    message("Wrote %s. Run it with `tare run%s%s`.", path, invocation->words->length ? " " : "",
            invocation->words->length ? path : "");
    return 0;
}

const Subcommand INIT_COMMAND = {
    .name = "init",
    .usage = "[FILE]",
    .summary = "Write a first recipe that runs as it is",
    .details =
        "It runs the project's own benchmarks for pytest-benchmark, asv, Go, cargo or Google Benchmark, and is a\n"
        "commented example elsewhere. FILE defaults to tare.yaml. A file that exists is never replaced.\n",
    .examples = "  tare init && tare run\n",
    .max_words = 1,
    .run = run,
};
