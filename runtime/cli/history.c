#include "analysis/history.h"

#include "base/text.h"
#include "cli/cli.h"
#include "commands/reporting.h"

/* `argument` may be NULL. */
static const Value *call_reporting(Invocation *invocation, const char *function, const Value *argument) {
    return script_call(invocation_script(invocation), "tare.internal.reporting", function,
                       (const Value *[]){argument, NULL}, NULL, invocation->arena, &invocation->error);
}

static bool read_order(Invocation *invocation, RunOrder *order) {
    const char *word = flag_text(invocation, "order");
    if (!word) *order = ORDER_AS_FITS;
    else if (text_equal(word, "time")) *order = ORDER_BY_TIME;
    else if (text_equal(word, "commits")) *order = ORDER_BY_COMMITS;
    else return fail_input(&invocation->error, "--order must be time or commits, but is \"%s\"", word);
    return true;
}

static int run(Invocation *invocation) {
    Arena *arena = invocation->arena;
    Error *error = &invocation->error;
    HistoryChoice choice = {.patterns = patterns_compile(arena, invocation->words, error),
                            .metrics = flag_list(invocation, "metric")};
    bool ok = choice.patterns && flag_run_selection(invocation, &choice.runs) &&
              read_order(invocation, &choice.order) && load_reporters(invocation, NULL, NULL) &&
              call_reporting(invocation, "expect_history", NULL);
    Store *store = ok ? store_open(invocation->workspace, false, error) : NULL;
    const Value *history = store ? history_read(store, choice, arena, error) : NULL;
    store_close(store);
    const Value *reported = history ? call_reporting(invocation, "history", history) : NULL;
    return !reported ? invocation_fail(invocation) : reported->number != 0 ? 0 : EXIT_SYSTEM;
}

static const Flag FLAGS[] = {
    {"label", 0, TAKES_PAIR, "KEY=VALUE", "only runs with this label; may be repeated"},
    {"since", 0, TAKES_VALUE, "TIME", "only runs that started since then, as 7d or 2026-01-31"},
    {"order", 0, TAKES_VALUE, "time|commits", "of the runs (default: time, unless an older commit was run late)"},
    {"metric", 0, TAKES_VALUE, "NAME", "only this metric; may be repeated"},
    {0},
};

const Subcommand HISTORY_COMMAND = {
    .name = "history",
    .usage = "[PATTERN...]",
    .summary = "Show each metric over the stored runs, and where it changed",
    .details = "A PATTERN is as for `tare run`. Steps of 2% or more are listed, once there are 10 runs.\n"
               "Runs labelled `bisect` are left out unless --label asks for them.\n",
    .examples = "  tare history\n"
                "  tare history -r html=dashboard.html\n"
                "  tare history --since 7d -r csv=week.csv\n"
                "  tare history Gzip.compress --metric wall_time --label branch=main\n",
    .flags = {FLAGS, REPORTER_FLAGS},
    .max_words = SIZE_MAX,
    .run = run,
};
