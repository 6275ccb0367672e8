#include "base/embedded.h"
#include "base/file.h"
#include "base/message.h"
#include "cli/cli.h"

static int run(Invocation *invocation) {
    const char *path = invocation->words->length ? value_at(invocation->words, 0)->text : "tare.yaml";
    const Embedded *starter = embedded_find("starter.yaml");
    if (file_size(path) >= 0) {
        fail_input(&invocation->error, "%s exists already, and is left as it is", path);
        return invocation_fail(invocation);
    }
    if (!file_write(path, starter->start, (size_t)(starter->end - starter->start), &invocation->error))
        return invocation_fail(invocation);
    message("Wrote %s. Run it with `tare run%s%s`.", path, invocation->words->length ? " " : "",
            invocation->words->length ? path : "");
    return 0;
}

const Subcommand INIT_COMMAND = {
    .name = "init",
    .usage = "[FILE]",
    .summary = "Write a commented first recipe that runs as it is",
    .details = "FILE defaults to tare.yaml. A file that exists is never replaced.\n",
    .examples = "  tare init && tare run\n",
    .max_words = 1,
    .run = run,
};
