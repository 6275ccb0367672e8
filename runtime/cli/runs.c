#include "cli/cli.h"
#include "commands/running.h"

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Error *error = &invocation->error;
    double limit = -1;
    if (!flag_count(invocation, "limit", 1e9, &limit)) return invocation_fail(invocation);
    Value *runs = value_list(arena);
    Store *store = store_open(invocation->workspace, false, error);
    const Value *arguments[] = {runs, value_flag(arena, flag_text(invocation, "json")), NULL};
    bool ok =
        store && store_list_runs(store, (int64_t)limit, runs, error) &&
        script_call(invocation_script(invocation), "tare.internal.listing", "runs", arguments, NULL, arena, error);
    if (ok) warn_of_pending(store, arena);
    store_close(store);
    return ok ? 0 : invocation_fail(invocation);
}

static const Flag FLAGS[] = {
    {"limit", 'n', TAKES_VALUE, "N", "only the newest N"},
    {"json", 0, TAKES_NOTHING, NULL, "as JSON, for scripts"},
    {0},
};

const Subcommand RUNS_COMMAND = {
    .name = "runs",
    .usage = "",
    .summary = "List the stored runs",
    .details = "The newest comes first. Other commands take a run's id, or any start of it that is unique.\n"
               "The status is `gate failed` if every case passed but the run ended with a failed gate.\n",
    .examples = "  tare runs -n 5\n",
    .flags = {FLAGS},
    .run = run,
};
