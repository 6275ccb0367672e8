#include "cluster/job.h"

#include "base/file.h"
#include "base/interrupt.h"
#include "cli/cli.h"
#include "commands/progress.h"

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    const char *directory = path_absolute(arena, value_at(invocation->words, 0)->text);
    Batch batch;
    if (!batch_read(path_directory(arena, directory), arena, &batch, &invocation->error))
        return invocation_fail(invocation);
    /* Only the submitter may write to the run's store, so the job's Lua has the job's folder for its workspace. */
    Script *script = script_open(directory, NULL);
    script_set_directory(script, batch.directory);
    CommandExtensions lua = script_extensions(script);
    RunConfig config = {.arena = arena, .lua = lua.engine, .listener = {.progress = progress_show}};
    bool ok = job_run(&batch, directory, &lua.plan, config, &invocation->error);
    script_close(script);
    if (interrupt_signal()) return EXIT_SIGNAL_BASE + interrupt_signal();
    return ok ? 0 : invocation_fail(invocation);
}

const Subcommand JOB_COMMAND = {
    .name = "job",
    .usage = "FOLDER",
    .summary = "Run one job's share of a plan; a cluster calls this for `run`",
    .details = "It appends its trials to a journal in FOLDER, and opens no store.\n",
    .examples = "  tare job .tare/runs/5a842917c0ffee00/batch-0-1/3\n",
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
