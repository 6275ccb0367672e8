#include "base/file.h"
#include "base/names.h"
#include "base/text.h"
#include "cli/cli.h"
#include "store/pending.h"

static bool check_removable(const Run *run, const Value *pending, Error *error) {
    for (size_t i = 0; i < pending->length; i++) {
        if (!text_equal(value_get_text(value_at(pending, i), "run"), run->id)) continue;
        fail_input(error, "run %.8s has an upload or a clean-up waiting", run->id);
        return error_hint(error, "`tare resend` sends or drops uploads, and `tare gc` cleans up");
    }
    return true;
}

/* All are found before any is removed, so that `latest latest~1` means two runs and a mistake costs none. */
static bool remove_runs(Invocation *invocation, Store *store, Run *runs) {
    Error *error = &invocation->error;
    const Value *words = invocation->words;
    Value *pending = value_list(invocation->arena);
    bool ok = store_begin(store, error) && store_list_pending(store, pending, error);
    for (size_t i = 0; ok && i < words->length; i++) {
        ok = store_find_idle_run(store, value_at(words, i)->text, invocation->arena, &runs[i], error);
        ok = ok && check_removable(&runs[i], pending, error);
    }
    for (size_t i = 0; ok && i < words->length; i++) ok = store_remove_run(store, &runs[i], error);
    return store_end(store, ok, error);
}

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Run *runs = arena_allocate(arena, invocation->words->length * sizeof *runs);
    Store *store = store_open_for_upkeep(invocation->workspace, true, &invocation->error);
    if (!store) return invocation_fail(invocation);
    store_close_with(arena, store);
    if (!remove_runs(invocation, store, runs)) return invocation_fail(invocation);
    Buffer report = {0};
    Names told = names_new(arena);
    for (const Run *removed = runs; removed < runs + invocation->words->length; removed++) {
        if (names_find(told, removed->id) != NOT_FOUND) continue;
        names_add(told, removed->id);
        bool is_gone = directory_remove(store_run_directory(store, removed, arena));
        buffer_format(&report, "Removed run %.8s%s.\n", removed->id, is_gone ? "" : ", but not all of its logs");
    }
    return invocation_print(invocation, &report);
}

const Subcommand RM_COMMAND = {
    .name = "rm",
    .usage = "RUN...",
    .summary = "Remove stored runs, with their logs and files",
    .details = "A label, as in branch=main, names only its newest run. There is no way back.\n",
    .examples = "  tare rm latest\n"
                "  tare rm 3f9a 81c0\n",
    .min_words = 1,
    .max_words = SIZE_MAX,
    .run = run,
};
