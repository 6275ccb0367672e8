#include "base/message.h"
#include "base/names.h"
#include "cli/cli.h"
#include "import/archive.h"

static bool find_named_runs(Invocation *invocation, Store *store, Names ids) {
    for (size_t i = 1; i < invocation->words->length; i++) {
        Run run;
        const char *reference = value_at(invocation->words, i)->text;
        if (!store_find_idle_run(store, reference, invocation->arena, &run, &invocation->error)) return false;
        names_add(ids, run.id);
    }
    return true;
}

static bool export_runs(Invocation *invocation, Store *store, RunSelection selection) {
    Names named = names_new(invocation->arena);
    Run *runs = NULL;
    size_t count = 0, kept = 0;
    if (!find_named_runs(invocation, store, named) ||
        !store_read_runs(store, selection, invocation->arena, &runs, &count, &invocation->error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (names_count(named) && names_find(named, runs[i].id) == NOT_FOUND) continue;
        if (runs[i].status != STATUS_RUNNING) runs[kept++] = runs[i];
        else message("tare: warning: run %.8s is left out, since it is still running", runs[i].id);
    }
    if (!kept) return fail_input(&invocation->error, "no such run is stored in %s", invocation->workspace);
    const char *path = value_at(invocation->words, 0)->text;
    if (!runs_archive_write(store, runs, kept, path, &invocation->error)) return false;
    message("tare: %zu run(s) written to %s", kept, path);
    return true;
}

static int run(Invocation *invocation) {
    RunSelection selection;
    if (!flag_run_selection(invocation, &selection)) return invocation_fail(invocation);
    selection.takes_joined_shards = true;
    Store *store = store_open(invocation->workspace, false, &invocation->error);
    bool ok = store && export_runs(invocation, store, selection);
    store_close(store);
    return ok ? 0 : invocation_fail(invocation);
}

static const Flag FLAGS[] = {
    {"since", 0, TAKES_VALUE, "TIME", "only runs that started since then, as 7d or 2026-01-31"},
    {"label", 0, TAKES_PAIR, "KEY=VALUE", "only runs with this label; may be repeated"},
    {0},
};

const Subcommand EXPORT_COMMAND = {
    .name = "export",
    .usage = "FILE [RUN...]",
    .summary = "Write stored runs to an archive, with their logs and files",
    .details = "By default it takes all runs. FILE ends in .tar.zst, .tar.gz, .tar.xz or .tar.\n"
               "`tare import FILE` adds the runs that a workspace lacks.\n",
    .examples = "  tare export team.tar.zst --since 30d --label branch=main\n",
    .flags = {FLAGS},
    .min_words = 1,
    .max_words = SIZE_MAX,
    .run = run,
};
