#include <math.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "fetch/cache.h"
#include "store/backlog.h"
#include "store/pending.h"

static bool read_amount(Invocation *invocation, const char *flag, const char *unit, double *amount) {
    const char *text = flag_text(invocation, flag);
    return !text || (units_parse(text, unit, amount) && *amount >= 0) ||
           fail_input(&invocation->error, "--%s must be a quantity such as %s, but is \"%s\"", flag,
                      *unit == 's' ? "30d or 12h" : "20GiB", text);
}

/* Goes from the newest run back, so that the logs which fit the size are the newest. */
static bool trim_runs(Invocation *invocation, Store *store, int64_t before, double max_bytes, Buffer *report) {
    Arena *arena = invocation->arena;
    Value *runs = value_list(arena);
    Value *entries = value_list(arena), *awaited = value_map(arena); /* an upload may still need a run's files */
    if (!store_list_runs(store, -1, runs, &invocation->error) ||
        !store_list_pending(store, entries, &invocation->error))
        return false;
    for (size_t i = 0; i < entries->length; i++)
        value_put(awaited, value_get_text(value_at(entries, i), "run"), value_at(entries, i));
    bool is_dry = flag_text(invocation, "dry-run"), drops_results = flag_text(invocation, "results");
    double kept = 0, freed = 0;
    size_t log_count = 0, run_count = 0;
    for (size_t i = 0; i < runs->length; i++) {
        const Value *listed = value_at(runs, i);
        Run run = {.id = value_get_text(listed, "id")};
        if (text_equal(value_get_text(listed, "status"), "running") || value_get(awaited, run.id)) continue;
        const char *directory = store_run_directory(store, &run, arena);
        bool is_old = clock_parse(value_get_text(listed, "started")) < before;
        /* Such a folder holds results too, for which the store has had no room. */
        if (store_has_backlog(store, &run, arena) && !(is_old && drops_results)) continue;
        double bytes = directory_bytes(directory);
        kept += is_old ? 0 : bytes;
        if (is_old && drops_results && !is_dry && !store_remove_run(store, &run, &invocation->error)) return false;
        run_count += is_old && drops_results;
        if ((is_old || kept > max_bytes) && (is_dry || directory_remove(directory)) && bytes) {
            log_count++;
            freed += bytes;
        }
    }
    buffer_format(report, "the logs of %zu run(s), %s; the results of %zu run(s)", log_count,
                  units_format(arena, freed, "B"), run_count);
    return true;
}

/* A killed `rm`, or a run that failed before it was stored, leaves a folder that belongs to no run. */
static bool remove_orphans(Invocation *invocation, Store *store, int64_t before, Buffer *report) {
    Arena *arena = invocation->arena;
    /* Without a store, these folders may be all that is left of the runs. */
    if (file_size(path_join(arena, store_workspace(store), "tare.db")) < 0) return true;
    const Value *names = directory_list(arena, path_join(arena, store_workspace(store), "runs"));
    size_t count = 0;
    for (size_t i = 0; i < value_count(names); i++) {
        Run run = {.id = value_at(names, i)->text};
        const char *directory = store_run_directory(store, &run, arena);
        struct stat status;
        bool is_tares = run_id_is_valid(run.id) && file_size(path_join(arena, directory, "lock")) >= 0;
        if (!is_tares || stat(directory, &status) != 0 || (int64_t)status.st_mtime * 1000000 >= before) continue;
        /* A run is live before it is stored, so asking in this order cannot miss one that is beginning. */
        if (store_run_is_live(store, &run, arena)) continue;
        bool is_stored;
        if (!store_has_run(store, run.id, &is_stored, &invocation->error)) return false;
        if (!is_stored && (flag_is_given(invocation, "dry-run") || directory_remove(directory))) count++;
    }
    if (count) buffer_format(report, "; %zu folder(s) of no run", count);
    return true;
}

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    double age = 30 * 86400, max_bytes = INFINITY;
    if (!read_amount(invocation, "older-than", "s", &age) || !read_amount(invocation, "max-size", "B", &max_bytes))
        return invocation_fail(invocation);
    if (flag_text(invocation, "results") && !flag_text(invocation, "older-than")) {
        fail_input(&invocation->error, "--results needs --older-than, to say which");
        return invocation_fail(invocation);
    }
    bool is_dry = flag_text(invocation, "dry-run");
    int64_t before = clock_now() - (int64_t)(fmin(age, 1e10) * 1e6);
    const Value *is_clean =
        script_call(invocation_script(invocation), "tare.internal.hardware", "clean_up",
                    (const Value *[]){value_flag(arena, is_dry), NULL}, NULL, arena, &invocation->error);
    if (!is_clean) return invocation_fail(invocation);
    Buffer report = {0};
    buffer_add_text(&report, is_dry ? "Would remove " : "Removed ");
    Store *store = store_open_for_upkeep(invocation->workspace, false, &invocation->error);
    bool ok = store && trim_runs(invocation, store, before, max_bytes, &report) &&
              remove_orphans(invocation, store, before, &report);
    if (ok && !is_dry && flag_is_given(invocation, "results")) ok = store_shrink(store, &invocation->error);
    store_close(store);
    Value *removed = value_list(arena);
    double freed = ok ? cache_trim(before, max_bytes, is_dry, removed) : 0;
    buffer_format(&report, "; %zu cache entries, %s.\n", removed->length, units_format(arena, freed, "B"));
    if (ok) return invocation_print(invocation, &report) || !is_clean->number ? EXIT_SYSTEM : 0;
    buffer_free(&report);
    return invocation_fail(invocation);
}

static const Flag FLAGS[] = {
    {"older-than", 0, TAKES_VALUE, "DURATION", "what counts as old (default: 30d)"},
    {"max-size", 0, TAKES_VALUE, "SIZE", "also remove the oldest until the logs, and the cache, each fit this"},
    {"results", 0, TAKES_NOTHING, NULL, "remove old runs' results too, and shrink the store"},
    {"dry-run", 0, TAKES_NOTHING, NULL, "only say what would be removed"},
    {0},
};

const Subcommand GC_COMMAND = {
    .name = "gc",
    .usage = "",
    .summary = "Finish the clean-ups of killed runs; remove old logs and cache entries",
    .details = "Trials' output folders go with their logs. Results stay unless asked,\n"
               "and so does all that a run or the outbox is using.\n",
    .examples = "  tare gc\n"
                "  tare gc --older-than 7d --max-size 50GiB\n",
    .flags = {FLAGS},
    .run = run,
};
