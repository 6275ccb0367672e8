#include "base/file.h"
#include "base/interrupt.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "engine/batch.h"
#include "engine/journal.h"

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Error *error = &invocation->error;
    const char *own = path_absolute(arena, value_at(invocation->words, 0)->text);
    const Value *batch = batch_read_json(path_directory(arena, own), "batch.json", arena, error);
    if (!batch) return invocation_fail(invocation);
    invocation->workspace = own;
    Script *script = invocation_script(invocation);
    script_set_directory(script, value_to_text(arena, value_get(batch, "directory")));
    PlanExtensions lua = script_plan_extensions(script);
    Run unshared = run_new(arena, "job");
    Job job = {
        .arena = arena, .run = &unshared, .lua = script_engine_extensions(script), .audience.progress = progress_show};
    bool ok = batch_read(batch, own, &lua, &job, error) && (job.store = store_open_private(own, error)) &&
              engine_run(&job, error);
    store_close(job.store);
    if (interrupt_signal()) return EXIT_SIGNAL_BASE + interrupt_signal();
    Value *event = journal_event(arena, NULL);
    value_put(event, "done", value_flag(arena, true));
    return ok && journal_append(job.journal, event, error) ? 0 : invocation_fail(invocation);
}

const CommandLine JOB_COMMAND = {
    .name = "job",
    .usage = "FOLDER",
    .summary = "Run one job's share of a plan; a cluster calls this for `run`",
    .details = "It appends its trials to a journal in FOLDER, and opens no store.\n",
    .examples = "  tare job .tare/runs/5a842917c0ffee00/batch-0-1/3\n",
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
