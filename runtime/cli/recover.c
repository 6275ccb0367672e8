#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "cli/cli.h"
#include "store/salvage.h"

static bool check_idle(Invocation *invocation, const Store *store) {
    Arena *arena = invocation->arena;
    const char *runs = path_join(arena, invocation->workspace, "runs");
    const Value *ids = directory_list(arena, runs);
    for (size_t i = 0; i < value_count(ids); i++) {
        Run run = {.id = value_at(ids, i)->text};
        if (store_run_is_live(store, &run, arena))
            return fail_input(&invocation->error, "run %.8s is still running", run.id);
    }
    return true;
}

/* The new store is made in a folder of its own, so that a recovery which is cut short changes nothing. */
static bool salvage_into(Invocation *invocation, Store *damaged, const char *folder, Salvage *salvage) {
    directory_remove(folder);
    Store *fresh = store_open(folder, true, &invocation->error);
    bool ok = fresh && store_salvage(damaged, fresh, salvage, &invocation->error);
    store_close(fresh);
    return ok;
}

static bool swap_stores(Invocation *invocation, const char *folder, const char *aside) {
    Arena *arena = invocation->arena;
    const char *path = path_join(arena, invocation->workspace, "tare.db");
    for (const char *const *ending = (const char *const[]){"", "-wal", "-shm", "-journal", NULL}; *ending; ending++) {
        const char *from = arena_format(arena, "%s%s", path, *ending);
        if (file_size(from) >= 0 && rename(from, arena_format(arena, "%s%s", aside, *ending)) != 0)
            return fail_system(&invocation->error, "cannot rename %s: %m", from);
    }
    if (rename(path_join(arena, folder, "tare.db"), path) != 0)
        return fail_system(&invocation->error, "cannot write %s: %m", path);
    return true;
}

static int tell(Invocation *invocation, const Salvage *salvage, const char *aside) {
    Buffer report = {0};
    buffer_format(&report, "Kept %zu run(s). The damaged store is now %s.\n", salvage->kept->length, aside);
    for (size_t i = 0; i < salvage->lost->length; i++)
        buffer_format(&report, "Run %.8s is lost, but for its logs.\n", value_at(salvage->lost, i)->text);
    if (salvage->is_list_cut) buffer_add_text(&report, "The list of runs is damaged, so further runs may be lost.\n");
    if (salvage->is_pending_lost)
        buffer_add_text(&report, "Waiting uploads and clean-ups may be lost: see that no TPU is left running.\n");
    if (invocation_print(invocation, &report)) return EXIT_SYSTEM;
    return salvage->lost->length || salvage->is_list_cut || salvage->is_pending_lost ? EXIT_TRIAL_FAILED : 0;
}

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Store *damaged = store_open_damaged(invocation->workspace, &invocation->error);
    if (!damaged) {
        if (strstr(invocation->error.hint, "tare recover"))
            error_hint(&invocation->error,
                       "nothing of it can be read; put a backup in its place, or remove it to start afresh");
        return invocation_fail(invocation);
    }
    if (store_is_sound(damaged)) {
        store_close(damaged);
        Buffer report = {0};
        buffer_add_text(&report, "The store is not damaged.\n");
        return invocation_print(invocation, &report);
    }
    const char *folder = path_join(arena, invocation->workspace, "recovering");
    const char *aside =
        path_join(arena, invocation->workspace, arena_format(arena, "damaged-%lld.db", (long long)time(NULL)));
    Salvage salvage = {.kept = value_list(arena), .lost = value_list(arena)};
    bool ok = check_idle(invocation, damaged) && salvage_into(invocation, damaged, folder, &salvage);
    store_close(damaged);
    ok = ok && swap_stores(invocation, folder, aside);
    directory_remove(folder);
    return ok ? tell(invocation, &salvage, aside) : invocation_fail(invocation);
}

const Subcommand RECOVER_COMMAND = {
    .name = "recover",
    .usage = "",
    .summary = "Check the store, and keep what can be read of a damaged one",
    .details = "A run is kept whole or not at all, and a kept run cannot be resumed.\n"
               "The damaged file is set aside. The exit code is 1 if anything was lost.\n",
    .examples = "  tare recover\n",
    .run = run,
};
